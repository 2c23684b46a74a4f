import re

from filters.nodes import And, Compare, In, IsNull, Not, Or

_TOKEN = re.compile(
    r"(?P<word>(?:and|or|not|in|is|null)\b|[(),])|(?P<field>[A-Za-z_]\w*)|(?P<op>[!<>]=|[=<>])"
    r"|(?P<value>-?[0-9]+|'(?:[^']|'')*')|(?P<bad>\S)",
    re.ASCII,
)


class FilterError(ValueError):
    def __init__(self, position):
        super().__init__(f"the filter is wrong at offset {position}")
        self.position = position


def parse(text):
    parser = _Parser(text)
    tree = parser.either()
    parser.need("end")
    return tree


class _Parser:
    def __init__(self, text):
        found = [(each[0] if each["word"] else each.lastgroup, each[0], each.start()) for each in _TOKEN.finditer(text)]
        self._ahead = [("end", "", len(text)), *reversed(found)]

    def need(self, kind):
        found, text, position = self._ahead.pop()
        if found != kind:
            raise FilterError(position)
        return text

    def either(self):
        return self._group(Or, "or", lambda: self._group(And, "and", self._single))

    def _takes(self, kind):
        return self._ahead[-1][0] == kind and self.need(kind)

    def _list(self, separator, item):
        items = [item()]
        while self._takes(separator):
            items.append(item())
        return tuple(items)

    def _group(self, node, separator, item):
        items = self._list(separator, item)
        return node(items) if len(items) > 1 else items[0]

    def _single(self):
        if self._takes("not"):
            return Not(self._single())
        if self._takes("("):
            tree = self.either()
            self.need(")")
            return tree
        field = self.need("field")
        if self._takes("is"):
            self.need("null")
            return IsNull(field)
        if self._takes("in"):
            self.need("(")
            values = self._list(",", self._value)
            self.need(")")
            return In(field, values)
        return Compare(field, self.need("op"), self._value())

    def _value(self):
        text = self.need("value")
        return text[1:-1].replace("''", "'") if text.startswith("'") else int(text)
