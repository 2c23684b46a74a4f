from conf.options import OPTIONS
from conf.sources import Entry

_FROM_TEXT = {
    str: str,
    int: int,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
    list: lambda text: [part.strip() for part in text.split(",") if part.strip()],
}


class ConfigError(Exception):
    def __init__(self, problems):
        super().__init__("\n".join(problems))
        self.problems = problems


def resolve(entries):
    resolved = {key: Entry(key, option.default, "default") for key, option in OPTIONS.items()}
    problems = []
    for entry in entries:
        if entry.key not in OPTIONS:
            problems.append(f"{entry.origin}: unknown option {entry.key}")
            continue
        kind = OPTIONS[entry.key].kind
        try:
            resolved[entry.key] = Entry(entry.key, _converted(entry.value, kind), entry.origin)
        except (KeyError, ValueError):
            problems.append(f"{entry.origin}: {entry.key} must be {kind.__name__}")
    if problems:
        raise ConfigError(problems)
    return resolved


def _converted(value, kind):
    if isinstance(value, str):
        return _FROM_TEXT[kind](value)
    if type(value) is not kind:
        raise ValueError(value)
    return value
