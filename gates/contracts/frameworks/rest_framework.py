"""Django REST framework's routers and view sets."""

from functools import partial

from gates.contracts.frameworks.django import Patterns, allowed
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Class, Function
from gates.contracts.reading.values import UNKNOWN, External, Value, items_of, join

_LIST = {"list": "GET", "create": "POST"}
_DETAIL = {"retrieve": "GET", "update": "PUT", "partial_update": "PATCH", "destroy": "DELETE"}
_BROUGHT = {
    "ModelViewSet": [*_LIST, *_DETAIL],
    "ReadOnlyModelViewSet": ["list", "retrieve"],
    **{f"{word}ModelMixin": [word.lower()] for word in ("List", "Create", "Retrieve", "Destroy")},
    "UpdateModelMixin": ["update", "partial_update"],
}


class ViewSets(Patterns):
    def __init__(self, call: Call, nested: bool = False) -> None:
        super().__init__(call, regex=True)
        self._slash = "" if call.arg(None if nested else 0, "trailing_slash") is False else "/"
        self._lookups: dict[str, tuple[Value, str]] = {}  # the parameter of each prefix, and its pattern
        self._above: Value = ""
        if nested:  # a router of drf-nested-routers, whose paths start with its parent's
            parent = call.arg(0)
            prefix = call.arg(1, "parent_prefix")
            lookup = call.arg(None, "lookup")
            self._above = UNKNOWN
            if isinstance(parent, ViewSets) and type(prefix) is str and prefix in parent._lookups:
                name, pattern = parent._lookups[prefix]
                self._above = join(parent._above, prefix, "/(?P<", lookup or "nested_1", "_", name, f">{pattern})/")
                self._slash = parent._slash

    def member(self, name: str) -> Value:
        return [self] if name in ("urls", "registry") else super().member(name)

    def assign(self, name: str, value: Value) -> None:
        self._slash = value if name == "trailing_slash" and type(value) is str else self._slash

    def invoke(self, name: str, call: Call) -> Value:
        if name == "register":
            self._register(call, call.arg(0, "prefix"), call.arg(1, "viewset"))
        return UNKNOWN

    def _register(self, call: Call, prefix: Value, view: Value) -> None:
        start = join(self._above, prefix)
        if type(view) is not Class or not all(map(_is_known, view.lineage())):
            self.mount(call, start, UNKNOWN)
        if type(view) is not Class:
            return
        lookup = view.find("lookup_url_kwarg") or view.find("lookup_field") or "pk"
        pattern = view.find("lookup_value_regex")
        pattern = pattern if type(pattern) is str else "[^/.]+"
        self._lookups[str(prefix)] = lookup, pattern
        detail = join(start, "/" if prefix else "", "(?P<", lookup, f">{pattern})")
        brought = {action for name in view.libraries() for action in _BROUGHT.get(name.rpartition(".")[2], ())}
        extra = _extra_actions(view)
        for path, actions, is_detail in ((start, _LIST, False), (detail, _DETAIL, True)):
            methods = [method for name, method in actions.items() if name in brought or view.find(name)]
            self.add(call, join(path, self._slash if prefix or is_detail else ""), allowed(view, methods))
            for action, on_detail, tail, methods in extra:
                if on_detail == is_detail:
                    self.add(action, join(path, "/" if path else "", tail, self._slash), allowed(view, methods))


def _is_known(base: Value) -> bool:
    name = base.name if type(base) is External else ""
    return (
        type(base) is Class or name.startswith(("rest_framework.", "django.", "typing.", "object")) or "Mixin" in name
    )


def _extra_actions(view: Class) -> list[tuple[Call, bool, Value, list[str]]]:
    classes = [each for each in view.lineage() if type(each) is Class]
    members = {name: value for each in reversed(classes) for name, value in each.body.force().items()}
    functions = {name: value for name, value in members.items() if type(value) is Function and value.decorators}
    found = []
    for name, function in sorted(functions.items()):
        for decorator in function.decorated():
            kind = decorator.name.rpartition(".")[2]
            call = decorator.call
            if call and kind in ("action", "detail_route", "list_route"):
                methods = [str(each).upper() for each in items_of(call.arg(0, "methods") or ["GET"])]
                mapped = [each.text or b"" for other in functions.values() for each in other.decorators]
                methods += [
                    m.decode().rpartition(".")[2].upper() for m in mapped if m.startswith(f"{name}.mapping.".encode())
                ]
                on_detail = call.arg(1, "detail") is True or kind == "detail_route"
                found.append((call, on_detail, call.arg(2, "url_path") or name, methods))
    return found


REST_FRAMEWORK = Framework(
    "python",
    r"""(?i:router)\.regist|\.register\(\s*(?:prefix=)?r["']""",
    {
        **{f"rest_framework.routers.{kind}Router": ViewSets for kind in ("Simple", "Default")},
        **{f"rest_framework_nested.routers.{kind}Router": ViewSets for kind in ("Simple", "Default")},
        **{
            f"rest_framework_nested.routers.Nested{kind}Router": partial(ViewSets, nested=True)
            for kind in ("Simple", "Default")
        },
    },
)
