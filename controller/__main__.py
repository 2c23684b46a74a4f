import sys

from controller.cli import main

main(sys.argv[1:] or ["serve"])
