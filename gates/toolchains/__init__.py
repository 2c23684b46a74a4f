"""One module for each language. The table's order is the order of detection."""

from gates.toolchains.go import Go
from gates.toolchains.node import NODE
from gates.toolchains.protocol import Toolchain
from gates.toolchains.python import PYTHON
from gates.toolchains.rust import Rust
from gates.toolchains.usual import DOTNET, JAVA, RUBY, SWIFT

TOOLCHAINS: list[Toolchain] = [PYTHON, NODE, Rust(), Go(), JAVA, DOTNET, RUBY, SWIFT]
