"""How a project's app is found. Nothing is run here."""

import json

import pytest
from pydantic import ValidationError

from harness.environment.declared.app import declared_app
from harness.environment.declared.source_tree import SourceTree
from harness.sandbox.settings import AppSettings

DJANGO = {"manage.py": 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site.settings")'}
COMPOSE = """
services:
  db: {image: postgres, ports: ["5432:5432"]}
  proxy: {build: proxy, command: nginx, ports: ["80:80"]}
  api: {build: {context: ., dockerfile: api/Dockerfile}, command: [uvicorn, "main:app"], ports: ["8000:8000"]}
"""


def scripts(folder=".", **scripts):
    return {f"{folder}/package.json".removeprefix("./"): json.dumps({"scripts": scripts})}


def found(files, **settings):
    return declared_app(SourceTree(frozenset(files), lambda path: files[path].encode()), AppSettings(**settings))


@pytest.mark.parametrize(
    ("files", "commands", "port"),
    [
        (scripts(start="node ."), [], None),
        (scripts(start="node cli.js", dev="vitest", serve="vite build") | {"cli.js": "main()"}, [], None),
        ({"manage.py": "import flask", "package.json": "{", "compose.yml": "services: ["}, [], None),
        (scripts(start="node server") | {"server.js": "app.listen(8123)"}, [".: PORT=8123 npm run start"], 8123),
        (
            scripts(dev="tsx watch src/main.ts")
            | {"src/main.ts": "const port = process.env.PORT ?? 4000;s.listen(port)"},
            [".: PORT=4000 npm run dev"],
            4000,
        ),
        (scripts(dev="vite") | {"vite.config.ts": "{ server: { port: 4100 } }"}, [".: npm run dev"], 4100),
        (
            scripts(dev="next dev -p 3100", start="next start") | {"Procfile": "web: npm start"},
            [".: npm run dev"],
            3100,
        ),
        (
            {"Procfile": "release: flask db upgrade\nweb: gunicorn shop:app\nworker: rq worker\n"},
            [".: export PORT=5000; flask db upgrade; gunicorn shop:app"],
            5000,
        ),
        (
            DJANGO | {"Procfile": "web: gunicorn site.wsgi"},
            [".: python manage.py migrate --noinput && python manage.py runserver --noreload 8000"],
            8000,
        ),
        ({"compose.yml": COMPOSE} | scripts("web", dev="vite"), ["api: uvicorn main:app", "web: npm run dev"], 5173),
    ],
)
def test_what_a_project_declares(files, commands, port):
    app = found(files)
    assert [f"{each.folder}: {each.command}" for each in app.processes] == commands if app else not commands
    assert (app and app.url) == (port and f"http://localhost:{port}")


def test_the_config_replaces_what_was_detected_or_a_part_of_it():
    assert not found(DJANGO, enabled=False)
    assert found(DJANGO, url="http://localhost:8000/shop/").url == "http://localhost:8000/shop/"
    assert str(found(DJANGO, start=["a", "b"], url="http://localhost:1")) == "`a` and `b`, at http://localhost:1"


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"start": "node server.js"}, "`start` needs a `url`"),
        ({"start": [" "], "url": "http://localhost:1"}, "is empty"),
        *(
            ({"url": url}, "no address in the app's sandbox")
            for url in ("localhost:80", "http://example.com", "http://localhost:99999", "http://localhost@example.com")
        ),
    ],
)
def test_a_wrong_setting_is_refused(settings, error):
    with pytest.raises(ValidationError, match=error):
        AppSettings(**settings)
