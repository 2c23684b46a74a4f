"""A file as a model sees it, and the way back to its bytes.

A model is shown plain text with LF line ends. The BOM, the line ends, the encoding and bytes that are not UTF-8
stay as they are wherever an edit does not reach.
"""

import codecs
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Self

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_UNKNOWN = "\ufffd"
# A byte that is not UTF-8 is held as a surrogate, and shown as the Windows-1252 character that it most likely is.
_SHOWN = {0xDC00 + byte: bytes([byte]).decode("cp1252", errors="replace") for byte in range(0x80, 0x100)}
_HELD = {shown: chr(held) for held, shown in _SHOWN.items() if shown != _UNKNOWN}
_STRAY = re.compile("[\udc80-\udcff]")
_WIDE = re.compile("[^\0-\x7f\udc80-\udcff]")
_UNIT = re.compile(r"\r\n|.", re.S)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def lines_of(text: str) -> list[str]:
    """The lines as git and editors count them. Unlike `splitlines`, it does not break at a form feed."""
    return _LINE.findall(text)


def _shown(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text if text.isascii() else _STRAY.sub(lambda stray: _SHOWN[ord(stray[0])], text)


@dataclass(frozen=True)
class SourceText:
    bom: bytes
    exact: str

    @classmethod
    def of(cls, data: bytes) -> Self | None:
        """The file as text. None for a binary file."""
        bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
        try:
            exact = data[len(bom) :].decode(_BOMS.get(bom, "utf-8"), errors="surrogateescape")
        except UnicodeDecodeError:
            return None
        return None if "\0" in exact[:8000] else cls(bom, exact)

    @cached_property
    def shown(self) -> str:
        return _shown(self.exact)

    def find(self, quoted: str) -> list[tuple[int, int]]:
        """Where a model's quotation stands in `exact`. From a command's output it has U+FFFD for a stray byte."""
        pattern = "".join(map(_pattern, quoted.replace("\r\n", "\n").removeprefix("\ufeff")))
        return [match.span() for match in re.finditer(pattern, self.exact)] if pattern else []

    def line_at(self, offset: int) -> int:
        return self.exact.count("\n", 0, offset) + 1

    def replaced(self, spans: list[tuple[int, int]], new: str) -> bytes:
        pieces = []
        done = 0
        for start, end in spans:
            pieces += [self.exact[done:start], self._fitted(start, end, new.replace("\r\n", "\n"))]
            done = end
        text = "".join([*pieces, self.exact[done:]])
        return self.bom + text.removeprefix("\ufeff").encode(_BOMS.get(self.bom, "utf-8"), errors="surrogateescape")

    def _fitted(self, start: int, end: int, new: str) -> str:
        """`new` with the line ends of the text that it replaces. The parts that it repeats keep their bytes."""
        old = lines_of(self.exact[start:end])
        fresh = lines_of(new)
        pieces = []
        alike = SequenceMatcher(None, [_shown(line) for line in old], fresh)
        for _, first, last, new_first, new_last in alike.get_opcodes():
            before = old[first:last]
            after = fresh[new_first:new_last]
            if len(before) != len(after):
                before = ["".join(before)]
                after = ["".join(after)]
            for was, becomes in zip(before, after, strict=True):
                pieces.append(self._changed(was, becomes, start))
                start += len(was)
        return "".join(pieces)

    def _changed(self, was: str, becomes: str, offset: int) -> str:
        if (shown := _shown(was)) == becomes:
            return was
        head = _alike(shown, becomes)
        tail = _alike(shown[head:][::-1], becomes[head:][::-1])
        units = _UNIT.findall(was)  # one for each character shown
        middle = self._encoded(becomes[head : len(becomes) - tail], was).replace("\n", self._eol(offset))
        return "".join([*units[:head], middle, *units[len(units) - tail :]])

    def _encoded(self, text: str, before: str) -> str:
        strays = _STRAY.findall(before)
        if _UNKNOWN in text:
            lost = iter([stray for stray in strays if _SHOWN[ord(stray)] not in text.replace(_UNKNOWN, "")])
            text = re.sub(_UNKNOWN, lambda _: next(lost, _UNKNOWN), text)
        held = {shown: stray for shown, stray in _HELD.items() if self._legacy or stray in strays}
        return text.translate(str.maketrans(held))

    @cached_property
    def _legacy(self) -> bool:
        return not self.bom and bool(_STRAY.search(self.exact)) and not _WIDE.search(self.exact)

    def _eol(self, offset: int) -> str:
        """The line end of the line at `offset`, or else of the last line that has one."""
        end = found if (found := self.exact.find("\n", offset)) >= 0 else self.exact.rfind("\n")
        return "\r\n" if end > 0 and self.exact[end - 1] == "\r" else "\n"


def _alike(one: str, other: str) -> int:
    """The length of their common start."""
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _pattern(character: str) -> str:
    if character == "\n":
        return r"\r?\n"
    if character == _UNKNOWN:
        return f"[{_UNKNOWN}\udc80-\udcff]"
    return f"[{character}{_HELD[character]}]" if character in _HELD else re.escape(character)
