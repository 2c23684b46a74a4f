"""`python -m controller`: the `maestro` command. With no arguments, it serves."""

import sys

from controller.cli import main

main(sys.argv[1:] or ["serve"])
