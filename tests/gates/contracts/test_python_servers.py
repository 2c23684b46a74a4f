"""What is extracted from an application is what its framework, once it has run the code, says that it serves."""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.gates.contracts.trees import dedented, routes, traffic

FASTAPI = {
    "main.py": """
        from fastapi import FastAPI

        from shop import legacy
        from shop.api import api
        from shop.config import get_settings


        def build() -> FastAPI:
            made = FastAPI()
            made.include_router(api, prefix=get_settings().prefix)
            legacy.register(made)
            return made


        app = build()


        @app.api_route("/ping", methods=["GET", "POST"])
        def ping(): ...
    """,
    "shop/__init__.py": "",
    "shop/config.py": """
        import os
        from functools import lru_cache

        from pydantic import BaseModel, Field

        VERSION = os.getenv("SHOP_VERSION", "v2")


        class Settings(BaseModel):
            prefix: str = Field(default=f"/api/{VERSION}")


        @lru_cache
        def get_settings():
            return Settings()
    """,
    "shop/legacy.py": """
        def register(server):
            @server.get("/old/{rest:path}")
            async def old(rest: str): ...

            server.add_api_route("/older", old, methods=["PUT"])
    """,
    "shop/api/__init__.py": """
        import fastapi as web

        from . import orders, stock
        from .crud import crud, Reports

        api = web.APIRouter()
        for module in (orders, stock):
            api.include_router(module.router)
        api.include_router(crud("tags"))
        api.include_router(crud("labels"), prefix="/extra")
        api.include_router(Reports("/reports").router)
    """,
    "shop/api/orders.py": """
        from enum import Enum

        from fastapi import APIRouter


        class Paths(str, Enum):
            TOTAL = "/{id}/total"


        ONE = "/{id}"
        router = APIRouter(prefix="/orders")
        cache = {}


        @router.get("")
        @router.get("/all")
        def every():
            return cache.get("/not/a/route")


        # @router.get("/commented")
        @router.delete(
            path=ONE,
            status_code=204,
        )
        def remove(id: int): ...


        @router.get(Paths.TOTAL.value)
        def total(id: int): ...


        @router.patch(ONE + "/lines/{line:int}")
        def line(id: int, line: int): ...
    """,
    "shop/api/stock.py": """
        from fastapi import APIRouter


        class Logged(APIRouter):
            pass


        router: APIRouter = Logged(prefix="/stock")
        unused = APIRouter()


        @router.post("/")
        def add(): ...


        @unused.get("/never")
        def never(): ...
    """,
    "shop/api/crud.py": """
        from fastapi import APIRouter


        def crud(name):
            router = APIRouter(prefix="/%s" % name)

            @router.get("/{key}")
            def read(key: str): ...

            return router


        class Reports:
            def __init__(self, prefix):
                self.router = APIRouter(prefix=prefix)
                self._add()

            def _add(self):
                self.router.add_api_route("/daily", self.daily)

            def daily(self): ...
    """,
}
FASTAPI_TABLE = """
    from main import app
    served = [(method, path) for path, methods in app.openapi()["paths"].items() for method in methods]
"""

FLASK = {
    "main.py": """
        from shop import create_app

        app = create_app()
    """,
    "shop/__init__.py": """
        from importlib import import_module

        from flask import Flask

        from shop.config import Config


        def create_app(config=Config):
            app = Flask(__name__, static_folder=None)
            app.config.from_object(config)
            app.config["ADMIN"] = "/admin"
            from .api import api
            from .pages import pages, Basket

            app.register_blueprint(api, url_prefix=app.config["PREFIX"])
            app.register_blueprint(pages)
            app.register_blueprint(pages, url_prefix=app.config["ADMIN"], name="again")
            for name in ("help",):
                app.register_blueprint(import_module("shop.{}".format(name)).blueprint)
            app.add_url_rule("/basket/<uuid:id>", view_func=Basket.as_view("basket"))

            @app.route("/health")
            def health(): ...

            return app
    """,
    "shop/config.py": 'class Config:\n    PREFIX = "/api"\n',
    "shop/help.py": """
        import flask

        blueprint = flask.Blueprint("help", __name__, url_prefix="/help/")


        @blueprint.get("/<path:page>")
        def show(page): ...
    """,
    "shop/api/__init__.py": """
        from flask import Blueprint

        api = Blueprint("api", __name__, url_prefix="/overridden")
        orders = Blueprint("orders", __name__, url_prefix="/orders")

        from . import views

        api.register_blueprint(orders)
    """,
    "shop/api/views.py": """
        from . import api, orders

        WRITE = ("PUT", "patch")


        @orders.route("/", methods=["GET", "POST"])
        def every(): ...


        @orders.route("/<int:id>", methods=WRITE)
        def one(id): ...


        @api.delete("/session")
        def leave(): ...
    """,
    "shop/pages.py": """
        from flask import Blueprint
        from flask.views import MethodView

        pages = Blueprint("pages", __name__)


        @pages.route("/about")
        def about(): ...


        class Basket(MethodView):
            def get(self, id): ...
            def delete(self, id): ...
    """,
}
FLASK_TABLE = """
    from main import app
    served = [(method, rule.rule) for rule in app.url_map.iter_rules() for method in rule.methods]
"""

DJANGO = {
    "settings.py": 'ROOT_URLCONF = "shop.urls"\nAPI_ROOT = "api/v1/"\nSECRET_KEY = "-"\n'
    'INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]\n',
    "shop/__init__.py": "",
    "shop/urls.py": """
        from django.conf import settings
        from django.urls import include, path, re_path

        from . import views

        reports = [path("daily/", views.daily), re_path(r"^(?P<year>[0-9]{4})/$", views.Report.as_view())]
        urlpatterns = [
            path(settings.API_ROOT, include("shop.api", namespace="v1")),
            path("reports/", include((reports, "reports"))),
        ]
        urlpatterns += [path("tags/<slug:tag>", views.Tag.as_view())]
    """,
    "shop/api.py": """
        from django.urls import path
        from rest_framework.routers import SimpleRouter

        from shop.views import Orders, Stock


        class Bare(SimpleRouter):
            def __init__(self):
                super().__init__(trailing_slash=False)


        app_name = "api"
        router, bare = SimpleRouter(), Bare()
        router.register("orders", Orders, basename="order")
        bare.register(prefix=r"stock", viewset=Stock, basename="stock")
        urlpatterns = [*router.urls, path("latest/", Orders.as_view({"get": "list"}))] + bare.urls
    """,
    "shop/views.py": """
        from rest_framework import generics, mixins, viewsets
        from rest_framework.decorators import action, api_view
        from rest_framework.views import APIView


        @api_view(["GET", "POST"])
        def daily(request): ...


        class Report(APIView):
            def get(self, request, year): ...


        class Tag(generics.RetrieveDestroyAPIView):
            pass


        class Orders(viewsets.ModelViewSet):
            @action(detail=True, methods=["post"], url_path="mark-paid")
            def pay(self, request, pk): ...

            @pay.mapping.delete
            def refund(self, request, pk): ...

            @action(detail=False)
            def recent_ones(self, request): ...


        class Base(mixins.ListModelMixin, viewsets.GenericViewSet):
            lookup_field = "sku"


        class Stock(mixins.UpdateModelMixin, Base):
            http_method_names = ["get", "patch"]
    """,
}
DJANGO_TABLE = """
    import os, django
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    django.setup()
    from rest_framework.schemas.generators import EndpointEnumerator
    endpoints = EndpointEnumerator().get_api_endpoints()
    served = [(method, path) for path, method, view in endpoints if method.lower() in view.cls.http_method_names]
"""

_PRINT = """
import json, re
served = {(method.upper(), re.sub(r"<(?:\\w+:)?(\\w+)>", r"{\\1}", path)) for method, path in served}
print(json.dumps(sorted(" ".join(each) for each in served if each[0] not in ("HEAD", "OPTIONS"))))
"""


@pytest.mark.parametrize(
    ("files", "table"),
    [(FASTAPI, FASTAPI_TABLE), (FLASK, FLASK_TABLE), (DJANGO, DJANGO_TABLE)],
    ids=["fastapi", "flask", "django"],
)
def test_the_routes_are_those_of_the_running_application(project, files, table):
    project.write(dedented(files))
    ran = subprocess.run([sys.executable, "-c", dedent(table) + _PRINT], cwd=project.root, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    assert len(served := json.loads(ran.stdout)) > 10
    assert routes(files) == served


def test_files_with_a_byte_order_mark_and_windows_line_ends_give_the_same_routes_on_the_same_lines():
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in dedented(FASTAPI).items()}
    assert traffic(saved).routes == traffic(FASTAPI).routes


def test_what_is_not_known_is_listed_and_not_guessed():
    main = """
        import os
        from fastapi import APIRouter, FastAPI
        from plugins import discover

        app, hidden, spare = FastAPI(), APIRouter(), APIRouter()

        @app.get(os.environ["PROBE"])
        def probe(): ...
        @hidden.get("/items")
        def items(): ...
        @spare.get("/spare")
        def unused(): ...

        app.include_router(hidden, prefix=discover())
    """
    found = traffic({"main.py": main})
    assert (found.routes, [each.line for each in found.unresolved]) == ([], [7, 9, 11])


def test_a_plain_django_view_takes_any_method_unless_it_says_otherwise():
    urls = """
        from django.contrib.auth.decorators import login_required
        from django.urls import path, re_path
        from django.views.decorators.http import require_POST

        def home(request): ...
        @require_POST
        def pay(request): ...

        urlpatterns = [path("", home), re_path(r"^pay(?:/(?P<id>\\d+))?$", login_required(pay))]
    """
    assert routes({"urls.py": urls}) == ["ANY /", "POST /pay", "POST /pay/{id}"]


def test_flask_resources_are_served_with_the_methods_that_they_define():
    app = """
        from flask import Blueprint, Flask
        from flask_restful import Api, Resource

        class Order(Resource):
            def get(self, id): ...
            def put(self, id): ...

        app, v1 = Flask(__name__), Blueprint("v1", __name__)
        Api(v1).add_resource(Order, "/orders/<int:id>")
        app.register_blueprint(v1, url_prefix="/v1")
    """
    assert routes({"app.py": app}) == ["GET /v1/orders/{id}", "PUT /v1/orders/{id}"]
