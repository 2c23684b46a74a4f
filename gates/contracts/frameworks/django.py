"""Django's URL configuration and views."""

from functools import partial

from gates.contracts.frameworks.flask import angled, handled
from gates.contracts.http.paths import Template, from_regex
from gates.contracts.http.routers import Router, RouterEntry
from gates.contracts.reading.evaluator import Evaluator, Framework
from gates.contracts.reading.scopes import Call, Class, Function, Instance, Module
from gates.contracts.reading.values import UNKNOWN, Either, External, Unknown, Value, force, items_of, options_of
from gates.contracts.sources import is_source
from gates.contracts.surface import ANY, METHODS, REST

# The HTTP methods that a generic view handles, by a word in its class name.
_GENERIC = {"List": "GET", "Retrieve": "GET", "Create": "POST", "Update": "PUT PATCH", "Destroy": "DELETE"}
_PAGES = {
    **dict.fromkeys(("TemplateView", "ListView", "DetailView", "RedirectView"), "GET"),
    **dict.fromkeys(("FormView", "CreateView", "UpdateView", "LoginView"), "GET POST"),
    "DeleteView": "GET POST DELETE",
    **dict.fromkeys(("ObtainAuthToken", "TokenObtainPairView", "TokenRefreshView", "TokenVerifyView"), "POST"),
}
_DECORATORS = {"require_GET": ["GET"], "require_POST": ["POST"], "require_safe": ["GET"], "api_view": ["GET"]}


class Patterns(Router):
    order = "by path"

    def __init__(self, call: Call, patterns: Value = None, regex: bool = False) -> None:
        self._regex = regex
        super().__init__(call)
        self.take(call, patterns or [])

    def templates(self, path: str) -> list[Template] | None:
        return from_regex(path) if self._regex else angled(path)

    def take(self, call: Call, patterns: Value) -> None:
        for each in items_of(patterns):
            if type(each) is Either:
                self.take(call, list(each.options))
            elif isinstance(each, RouterEntry):
                self.entries += [each] if each not in self.entries else []
            elif isinstance(each, Router):
                self.mount(call, "", each)


def _builder(call: Call, regex: bool) -> Patterns:
    builder = Patterns(call, regex=regex)
    builder.evaluator.found.remove(builder)
    return builder


def _pattern(regex: bool, call: Call) -> RouterEntry:
    path = call.arg(0, "route", "regex")
    view = call.arg(1, "view")
    builder = _builder(call, regex)
    if isinstance(view, Router):
        return builder.entry(call, path, router=view)
    if type(view) is list or view is _UNSEEN or (type(view) is External and view.name.endswith(".urls")):
        return builder.entry(call, path)
    entry = builder.entry(call, path, _methods(view))
    if regex and type(path) is str and not path.endswith(("$", "/", ")")) and len(path) < 2:
        entry.forms = [("{path}", {"path": REST})]
    return entry


def _methods(view: Value) -> Value:
    while type(view) is External and view.call and view.call.args and not view.name.endswith("as_view"):
        view = view.call.arg(0)  # such as login_required(view)
    if type(view) is Instance:
        actions = force(view.attributes.get("actions"))
        return list(actions) if type(actions) is dict else _of_class(view.of)
    if type(view) is External and view.name.endswith(".as_view"):
        return _PAGES.get(view.name.split(".")[-2], ANY).split()
    for decorator in view.decorated() if type(view) is Function else ():
        name = decorator.name.rpartition(".")[2]
        if (
            name in ("api_view", "require_http_methods")
            and decorator.call
            and decorator.call.arg(0, "http_method_names")
        ):
            return decorator.call.arg(0, "http_method_names")
        if name in _DECORATORS:
            return _DECORATORS[name]
    return [ANY]


def _of_class(view: Class) -> list[str]:
    found = set(handled(view))
    for base in view.lineage():
        if type(base) is not Class:
            library, name = (
                (base.name.partition(".")[0], base.name.rpartition(".")[2]) if type(base) is External else ("", "")
            )
            if name in _PAGES:
                found.update(_PAGES[name].split())
            elif library == "rest_framework" and name.endswith("APIView"):
                found.update(method for word, methods in _GENERIC.items() if word in name for method in methods.split())
            elif not name.endswith(("Mixin", "ABC", "object")) and name != "View":
                return [ANY]  # a class that cannot be seen may handle any
    return allowed(view, [method for method in METHODS if method in found] or [ANY])


def allowed(view: Class, methods: list[str]) -> list[str]:
    names = view.find("http_method_names")
    return [method for method in methods if method.lower() in items_of(names)] if type(names) is list else methods


_UNSEEN = External("patterns that cannot be seen")


def _include(call: Call) -> Value:
    evaluator = call.scope.unit.walker.evaluator
    target = call.arg(0)
    if type(target) is list and len(target) in (2, 3) and type(force(target[-1])) is str:
        target = force(target[0])  # a tuple of the patterns and the application's name
    if type(target) is str and (path := evaluator.imports.python(target, call.scope.unit.path)):
        target = evaluator.module(path)
    if type(target) is Module:
        return _of_module(evaluator, target) or _UNSEEN
    if isinstance(target, Router):
        return target
    return Patterns(call, target) if type(target) in (list, Either) else _UNSEEN


def _of_module(evaluator: Evaluator, module: Module) -> Patterns | None:
    scope = module.scope
    if scope and "urlpatterns" in scope.names and module not in evaluator.memo:
        evaluator.memo[module] = Patterns(call := Call(scope.unit.root, scope, []))
        evaluator.memo[module].take(call, force(scope.names["urlpatterns"]))
    return evaluator.memo.get(module)


def _settings(evaluator: Evaluator) -> Value:
    """The settings module, which is the one that sets ROOT_URLCONF. Unknown unless the tree has exactly one."""
    files = (path for path in evaluator.sources.files if is_source(path) and ("settings" in path or "config" in path))
    found = [path for path in files if b"\nROOT_URLCONF" in b"\n" + (evaluator.sources.code(path) or b"")]
    return evaluator.module(found[0]) if len(found) == 1 else Unknown("settings", setting=True)


def _finish(evaluator: Evaluator) -> None:
    """Read each module's `urlpatterns`, and mark the one that ROOT_URLCONF names as the application."""
    for module in list(evaluator.modules.values()):
        if module.scope and module.path.endswith(".py"):
            _of_module(evaluator, module)
            for name in options_of(force(module.scope.names.get("ROOT_URLCONF"))):
                path = type(name) is str and evaluator.imports.python(name, module.path)
                if path and (root := _of_module(evaluator, evaluator.module(path))):
                    root.is_app = True
                    root.name = f"{module.path}:ROOT_URLCONF"


DJANGO = Framework(
    "python",
    r"\b(?:urlpatterns|ROOT_URLCONF)\b",
    {
        "django.urls.path": partial(_pattern, False),
        **dict.fromkeys(
            ("django.urls.re_path", "django.conf.urls.re_path", "django.conf.urls.url"), partial(_pattern, True)
        ),
        **dict.fromkeys(("django.urls.include", "django.conf.urls.include", "django.urls.conf.include"), _include),
        "django.conf.urls.i18n.i18n_patterns": lambda call: call.values(),
        "rest_framework.urlpatterns.format_suffix_patterns": lambda call: call.arg(0, default=UNKNOWN),
    },
    modules={"django.conf.settings": _settings},
    finish=_finish,
)
