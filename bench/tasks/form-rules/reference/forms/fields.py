import re
from dataclasses import dataclass


@dataclass(kw_only=True)
class Field:
    required: bool = True

    def error(self, value, values):
        raise NotImplementedError


@dataclass
class Text(Field):
    longest: int | None = None
    shortest: int = 0
    pattern: str | None = None

    def error(self, value, values):
        if len(value) < self.shortest:
            return "too_short"
        if self.longest is not None and len(value) > self.longest:
            return "too_long"
        if self.pattern and not re.fullmatch(self.pattern, value):
            return "malformed"
        return None


@dataclass
class Whole(Field):
    least: int | None = None
    most: int | None = None

    def error(self, value, values):
        if not re.fullmatch(r"-?[0-9]{1,9}", value):
            return "not_a_number"
        if self.least is not None and int(value) < self.least:
            return "too_small"
        if self.most is not None and int(value) > self.most:
            return "too_large"
        return None


@dataclass
class Choice(Field):
    options: list[str]

    def error(self, value, values):
        return None if value in self.options else "unknown"


@dataclass
class Same(Field):
    other: str

    def error(self, value, values):
        return None if value == values.get(self.other) else "different"


def validate(form, values):
    trimmed = {name: values.get(name, "").strip(" \t") for name in form}
    errors = {}
    for name, field in form.items():
        if trimmed[name]:
            errors[name] = field.error(trimmed[name], trimmed)
        elif field.required:
            errors[name] = "required"
    return {name: error for name, error in errors.items() if error}
