import argparse


def parse(arguments=None):
    parser = argparse.ArgumentParser(prog="chat")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--redis", required=True, metavar="URL")
    return parser.parse_args(arguments)
