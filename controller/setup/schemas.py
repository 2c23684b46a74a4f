"""JSON Schemas of the files that people write, made from the models that read them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from blackboard.model.plan import Plan
from blackboard.model.requirements import Criterion
from harness.policy.settings import Policy
from knowledge_sources.settings import Settings

DOCUMENTS: dict[str, type[BaseModel]] = {"config": Settings, "policy": Policy, "plan": Plan}


class _AsRead(GenerateJsonSchema):
    """Adds what a Document does before it validates, which pydantic cannot see."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        block = super().model_schema(schema)
        block.update(type=["object", "null"], additionalProperties=False)
        for name, field in block["properties"].items():
            if name not in block.get("required", []):  # left empty, it takes its default
                notes = {key: field.pop(key) for key in ("default", "description") if key in field}
                options = field.get("anyOf", [field])
                if {"type": "null"} not in options:
                    options = [*options, {"type": "null"}]
                block["properties"][name] = notes | {"anyOf": options}
        if schema["cls"] is Criterion:
            block["type"] = ["object", "string"]
        return block


def schema_of(name: str) -> dict[str, Any]:
    schema = DOCUMENTS[name].model_json_schema(schema_generator=_AsRead)
    return {"$schema": _AsRead.schema_dialect} | schema | {"title": f"Maestro {name}"}


def write_schemas(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: folder / f"{name}.schema.json" for name in DOCUMENTS}
    for name, file in files.items():
        file.write_text(json.dumps(schema_of(name), indent=2) + "\n")
    return list(files.values())
