"""Runs examples in the project's own Python, which may be older than Maestro's. Arguments: root, jobs, answers."""

from __future__ import annotations

import asyncio
import doctest
import inspect
import json
import os
import sys
import traceback
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote


class Unbuilt(Exception):
    """The app could not be made, through no fault of its code."""


def module_name(root: Path, job: dict[str, Any]) -> str:
    """The dotted name of the job's module. This also adds the folder that it is imported from to `sys.path`."""
    file = root / job["file"]
    place = file.parent if file.stem == "__init__" else file.with_suffix("")
    stated = job.get("module", "").split(".")
    top = place.parents[len(stated) - 1] if list(place.parts[-len(stated) :]) == stated else place.parent
    while (top / "__init__.py").exists() and top != root:
        top = top.parent
    sys.path[:0] = [str(top), str(Path.cwd()), str(root)]
    return ".".join(place.relative_to(top).parts)


def session(name: str, written: str) -> dict[str, Any]:
    test = doctest.DocTestParser().get_doctest(written, vars(import_module(name)), name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
    report: list[str] = []
    doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.append)
    return {"fault": "".join(report).partition("Failed example:\n")[2][-1500:]}


@lru_cache
def application(name: str, app: str) -> Any:
    if app == "ROOT_URLCONF":
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", name)
        import_module("django").setup()
        import_module("django.test.utils").setup_test_environment()
        return import_module("django.test").Client()
    found = getattr(import_module(name), app.rstrip("()"))
    if not app.endswith("()"):
        return found
    try:
        inspect.signature(found).bind()
    except TypeError:
        raise Unbuilt(f"{app[:-2]}{inspect.signature(found)} needs arguments") from None
    return found()


def lacks_its_surroundings(error: Exception) -> bool:
    """Whether an app failed to start for want of a variable, a settings file or a server."""
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    unset = isinstance(error, KeyError) and (raised_in == "<frozen os>" or raised_in.endswith("/os.py"))
    names = ("ImproperlyConfigured", "ValidationError", "OperationalError", "ConnectionError", "UndefinedValueError")
    return unset or isinstance(error, OSError) or type(error).__name__ in names


def request(app: Any, job: dict[str, Any]) -> dict[str, Any]:
    method = job["method"]
    url = job["url"]
    body = job["body"]
    headers = {"content-type": "application/json", **job["headers"]} if body else job["headers"]
    if hasattr(app, "generic"):
        response = app.generic(method, url, body, "application/json", headers=job["headers"])
        return {"status": response.status_code, "body": response.content.decode(errors="replace")}
    if hasattr(app, "wsgi_app"):
        response = app.test_client().open(url, method=method, data=body, headers=headers)
        return {"status": response.status_code, "body": response.get_data(as_text=True)}
    return asyncio.run(over_asgi(app, method, url, {"host": "localhost", **headers}, body))


async def over_asgi(app: Any, method: str, url: str, headers: dict[str, str], body: str) -> dict[str, Any]:
    path, _, query = url.partition("?")
    scope = {"type": "http", "http_version": "1.1", "scheme": "http", "method": method, "root_path": ""}
    sent: list[dict[str, Any]] = []
    unread = [{"type": "http.request", "body": body.encode()}]

    async def receive() -> Any:
        return unread.pop() if unread else await asyncio.Event().wait()

    async def send(message: dict[str, Any]) -> None:
        sent.append(message)

    async with app.router.lifespan_context(app) as state:
        pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        own = {"path": unquote(path), "query_string": query.encode(), "headers": pairs, "state": dict(state or {})}
        await app({**scope, **own}, receive, send)
    answer = b"".join(message.get("body", b"") for message in sent)
    return {"status": sent[0]["status"], "body": answer.decode(errors="replace")}


def outcome(root: Path, job: dict[str, Any]) -> dict[str, Any]:
    try:
        name = module_name(root, job)
        if "session" in job:
            return session(name, job["session"])
        try:
            app = application(name, job["app"])
        except Exception as error:
            if isinstance(error, Unbuilt) or lacks_its_surroundings(error):
                return {"unbuilt": str(error) if isinstance(error, Unbuilt) else repr(error)[:200]}
            raise
        return request(app, job)
    except Exception as error:
        top = (error.name or "") if isinstance(error, ModuleNotFoundError) else "."
        if "." not in top and not any(root.rglob(top)) and not any(root.rglob(f"{top}.py")):
            return {"lacking": top}
        return {"fault": traceback.format_exc()[-1500:]}


if __name__ == "__main__":
    tree, jobs, answers = map(Path, sys.argv[1:])
    answers.write_text(json.dumps([outcome(tree, job) for job in json.loads(jobs.read_text())]))
