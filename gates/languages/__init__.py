"""One module for each language. The table's order is the order of detection."""

from gates.languages.command_toolchain import DOTNET, JAVA, RUBY, SWIFT
from gates.languages.go import Go
from gates.languages.node import NODE
from gates.languages.python import PYTHON
from gates.languages.rust import Rust
from gates.languages.toolchain import Toolchain

TOOLCHAINS: list[Toolchain] = [PYTHON, NODE, Rust(), Go(), JAVA, DOTNET, RUBY, SWIFT]
