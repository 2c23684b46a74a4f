"""`maestro contracts`, as users run it."""

import json

import pytest
import yaml
from fastapi import FastAPI
from fastapi.openapi.models import OpenAPI

from gates.contracts.schemas.openapi import from_openapi

API = """from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()

class Order(BaseModel):
    sku: str
    note: str | None = None

@app.post("/orders/{id}")
def add(id: int, order: Order, dry: bool = False) -> Order: ...
"""
SHOP = {"api.py": API, "ui.ts": "\nexport const add = (id: number) => axios.post(`/orders/${id}`);\n"}
REGISTRY = ".maestro/contracts.yaml"


@pytest.fixture
def contracts(maestro, project):
    project.commit(SHOP)
    return lambda *arguments: maestro("contracts", *arguments, "--repo", project.root)


def test_extract_and_check_need_no_registry(contracts, project):
    found = contracts("extract", "--json").json
    http = {"kind": "http", "method": "POST", "path": "/orders/{id}"}
    assert found["provides"][0].items() >= (http | {"file": "api.py", "line": 10}).items()
    assert found["consumes"][0].items() >= (http | {"file": "ui.ts", "line": 2}).items()
    assert [each["kind"] for each in found["provides"][1:]] == ["model", "function", "function"]

    project.write({"api.py": API.replace("app.post", "app.put")})
    ran = contracts("check", "--json")
    (violation,) = ran.json["violations"]
    assert (ran.code, violation["kind"], violation["file"], violation["line"]) == (1, "wrong_method", "ui.ts", 2)
    assert contracts("check", "--base", "nowhere").code == 2


def test_a_saved_contract_holds_the_code_until_it_has_a_new_version(contracts, project):
    project.write({REGISTRY: "\ufeff# Café\r\ncontracts: []\r\n"})
    assert contracts("save").code == 0
    project.commit({}).write({"api.py": API.replace("sku", "item")})
    ran = contracts("check", "--base", "HEAD")
    assert ran.code == 1
    assert "must first publish version 2" in ran.out

    assert "version 2" in contracts("save").out
    assert contracts("check", "--base", "HEAD").code == 0
    saved = (project.root / REGISTRY).read_text()
    assert "# Café" in saved
    assert yaml.safe_load(saved)["contracts"][0]["changelog"][-1]["breaking"]


def test_the_document_that_fastapi_writes_is_imported_fits_its_code_and_is_exported(contracts, project, tmp_path):
    exec(API, names := {})
    app: FastAPI = names["app"]
    (tmp_path / "api.json").write_text(json.dumps(app.openapi()))
    assert contracts("import", tmp_path / "api.json").code == 0
    assert contracts("check").code == 0

    exported = contracts("export").json
    OpenAPI.model_validate(exported)
    assert from_openapi(exported) == from_openapi(app.openapi())

    (tmp_path / "old.yaml").write_text("swagger: '2.0'\n")
    before, ran = (project.root / REGISTRY).read_text(), contracts("import", tmp_path / "old.yaml")
    assert (ran.code, (project.root / REGISTRY).read_text()) == (2, before)
    assert "Convert Swagger 2" in ran.err


def test_a_document_in_the_dialect_of_3_0_with_a_server_and_a_circle():
    node = {"type": "object", "properties": {"next": {"$ref": "#/components/schemas/Node"}}, "nullable": True}
    answer = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Node"}}}}
    document = {"openapi": "3.0.3", "servers": [{"url": "https://example.com/v1/"}]}
    document |= {"paths": {"/a": {"get": {"responses": {200: answer}}}}, "components": {"schemas": {"Node": node}}}
    (endpoint,) = from_openapi(document)
    assert (endpoint["path"], endpoint["response"]["type"]) == ("/v1/a", ["null", "object"])
    node["properties"]["next"]["$ref"] = "other.yaml#/Node"
    with pytest.raises(ValueError, match="outside it"):
        from_openapi(document)
