"""A new router must be included in an application."""

import pytest

SERVERS = {
    "fastapi": (
        {"main.py": "from fastapi import FastAPI\napp = FastAPI()\n"},
        {"orders.py": "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/orders')\ndef all(): ...\n"},
        "from orders import router\napp.include_router(router)\n",
    ),
    "flask": (
        {"main.py": "from flask import Flask\napp = Flask('a')\n"},
        {"orders.py": "from flask import Blueprint\nbp = Blueprint('o', 'o')\n@bp.get('/orders')\ndef all(): ...\n"},
        "from orders import bp\napp.register_blueprint(bp)\n",
    ),
    "express": (
        {"main.js": "const express = require('express');\nconst app = express();\n"},
        {"orders.js": "const r = require('express').Router();\nr.get('/orders', () => {});\nmodule.exports = r;\n"},
        "app.use(require('./orders'));\n",
    ),
}


@pytest.mark.parametrize("framework", SERVERS)
def test_a_new_router_blocks_until_it_is_included(project, gate, framework):
    app, router, include = SERVERS[framework]
    project.commit(app).write(router)
    assert [each.subject for each in gate("contracts").findings] == [f"unmounted_router {path}" for path in router]
    project.write({path: text + include for path, text in app.items()})
    assert gate("contracts").status == "passed"


def test_routers_that_are_included_by_unseen_code_do_not_block(project, gate):
    app, router, _ = SERVERS["fastapi"]
    loop = "import os\nfor name in os.listdir():\n    app.include_router(__import__(name).router)\n"
    project.commit({"main.py": app["main.py"] + loop}).write(router)
    assert not gate("contracts").blocks
