"""Classes a new version of a contract's schema as compatible or breaking."""

from typing import Any

_PROSE = ("description", "examples")


def breaking_changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What a consumer of `old` cannot count on in `new`. Empty if the change only adds items or rewords them."""
    return [
        f"{section}: {_name(item)} was removed or changed"
        for section, items in old.items()
        for item in _items(items)
        if item not in _items(new.get(section, []))
    ]


def _items(section: Any) -> list[Any]:
    items = section if isinstance(section, list) else [section]
    return [{k: v for k, v in item.items() if k not in _PROSE} if isinstance(item, dict) else item for item in items]


def _name(item: Any) -> str:
    if isinstance(item, dict) and "path" in item:
        return f"{item.get('method', '')} {item['path']}".strip()
    return str(item.get("signature", item) if isinstance(item, dict) else item)
