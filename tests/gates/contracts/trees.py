"""Extraction from files that are written out in a test."""

from textwrap import dedent

from gates.contracts.extraction import extract_traffic
from gates.contracts.sources import Sources


def dedented(files):
    return {path: text and dedent(text).lstrip("\n") for path, text in files.items()}


def sources(files):
    content = {path: text.encode() for path, text in dedented(files).items()}
    return Sources(sorted(content), content.get)


def traffic(files):
    return extract_traffic(sources(files))


def routes(files):
    return sorted(str(route) for route in traffic(files).routes)


def calls(files):
    return sorted(f"{each.method} {each.origin}{each.path}" for each in traffic(files).requests)


def listed(text):
    """From `GET /a, POST /b`, on any number of lines."""
    return sorted(each.strip() for each in text.replace("\n", ",").split(",") if each.strip())
