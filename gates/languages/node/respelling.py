"""Rewrites valid JavaScript and TypeScript that tree-sitter's grammars cannot read, in a spelling that they can.

Each rewrite keeps every line in its place, and leaves a real syntax error as it is.
"""

import re
from collections.abc import Iterator

_BETWEEN_MEMBERS = rb"[ \t]*(?://[^\n]*)?\r?\n(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*"
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (rb"&", b"|"),  # The grammars reject `&` in JSX text. In code, `|` is valid wherever `&` is.
        # Add the missing semicolon after a member that is followed by a generic call signature.
        (rb"(?m)(?<=[\w>)\]}])(?=" + _BETWEEN_MEMBERS + rb"<(?:[A-Z]\w*(?:[,\s][^\n]*)?>\(|\r?$))", b";"),
        (rb"""typeof import\((["'])[^"'\n]+\1\)|(?<=<)import\((["'])[^"'\n]+\2\)""", b"T"),
        (rb"""\bimport\((["'])[^"'\n]+\1\)(?=\.)""", b"T"),
        (rb"\bexport type \*", b"export *"),
        (rb"(?<=[<,])(\s*)(?:in out|in|out) (?=[A-Z])", rb"\1"),
        (rb"""(\bfrom\s*["'][^"'\n]+["'])[ \t]*(?:with|assert)[ \t]*\{[^{}\n]*\}""", rb"\1"),
        (rb"\bimport (?:defer|source) (?!from\b)", b"import "),
        (rb"\b(?:accessor|override) (?=[#\w\[])", b""),
        (rb"\bfor ?\((?:await )?using (?=\w+ of\b)", b"for (const "),
        (rb"(?<=\w)<[^`\n]*>(?=`)", b""),  # the type arguments of a tagged template
        (rb"\bkeyof readonly ", b"keyof "),
        (rb"""(?<=\s)(?:class|[a-z]\w*(?:-\w+)+)(?==["'{])""", b"a"),  # a JSX attribute named `class` or `data-1`
        (rb"(</?)this\.", rb"\1a."),
        (rb"([\[{,;\n]\s*)(?:abstract|in|instanceof|any|symbol|object|unknown|never)(?=\??:)", rb"\1a"),  # as names
        (rb"\bunique\b(?! symbol)", b"a"),
    )
]


def respellings(source: bytes) -> Iterator[bytes]:
    """Yield the source after each rewrite that changes it. The rewrites add up.

    Try to parse each version, because a later rewrite may spoil what an earlier one made readable.
    """
    for pattern, spelling in _RESPELLINGS:
        source, count = pattern.subn(spelling, source)
        if count:
            yield source
