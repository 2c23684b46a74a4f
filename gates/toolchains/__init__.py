"""One module for each language. The table's order is the order of detection."""

from gates.toolchains.node import Node
from gates.toolchains.protocol import Toolchain
from gates.toolchains.python import PYTHON

TOOLCHAINS: list[Toolchain] = [PYTHON, Node()]
