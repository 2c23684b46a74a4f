"""Checks requests and replies against GitHub's published OpenAPI description, which is fetched with npm."""

import json
import re
import subprocess
import tarfile

from filelock import FileLock
from jsonschema import Draft4Validator

PACKAGE = "@octokit/openapi@24"
_FORMATS = {"uri": "http://127.0.0.1/", "date-time": "2026-01-01T00:00:00Z"}


def fetch_description(folder):
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (file := folder / "api.github.com.json").exists():
            subprocess.run(["npm", "pack", "--silent", "--ignore-scripts", PACKAGE], cwd=folder, check=True)
            with tarfile.open(next(folder.glob("*.tgz")), "r|gz") as package:
                member = next(each for each in package if each.name == f"package/generated/{file.name}")
                file.write_bytes(package.extractfile(member).read())
    return Description(json.loads(file.read_bytes(), object_hook=_with_null))


def _with_null(schema):
    """OpenAPI 3.0 says `nullable` where JSON Schema has the type `null`."""
    return {"anyOf": [schema, {"type": "null"}], "nullable": True} if schema.get("nullable") is True else schema


class Description:
    def __init__(self, document):
        self._document = document
        paths = sorted((path for path in document["paths"] if path.startswith("/repos/")), key=lambda p: p.count("{"))
        self._patterns = {path: re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", path)) for path in paths}

    def operation(self, method, path):
        """The operation that a request is for, and the values in its path."""
        for template, pattern in self._patterns.items():
            if (match := pattern.fullmatch(path)) and (found := self._document["paths"][template].get(method.lower())):
                return found, match.groups()
        raise AssertionError(f"GitHub has no {method} {path}")

    def check_request(self, operation, query, body):
        parameters = {each["name"]: each for each in map(self._resolved, operation["parameters"])}
        for name, value in query.items():
            assert name in parameters, f"{operation['operationId']} takes no {name}"
            self._validate(int(value) if value.isdigit() else value, parameters[name]["schema"])
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            assert body.keys() <= schema["properties"].keys(), body
            self._validate(body, schema)
        else:
            assert body is None

    def reply(self, operation, status, fields):
        """A valid reply with these fields, each of which GitHub must have. Other required ones are filled in."""
        response = self._resolved(operation["responses"][str(status)])
        if "content" not in response:
            return None
        schema = response["content"]["application/json"]["schema"]
        reply = self._filled(schema, fields)
        self._validate(reply, schema)
        return reply

    def _filled(self, schema, given=...):
        schema = self._resolved(schema)
        if given is None or (given is ... and schema.get("nullable")):
            return None
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self._filled(choices[0], given)
        if schema.get("type") == "object":
            given = {} if given is ... else given
            names = [*schema.get("required", []), *given]
            return {name: self._filled(schema["properties"][name], given.get(name, ...)) for name in names}
        if schema.get("type") == "array":
            return [] if given is ... else [self._filled(schema["items"], each) for each in given]
        if given is not ...:
            return given
        plain = {"string": _FORMATS.get(schema.get("format"), "x"), "boolean": False}.get(schema.get("type"), 1)
        return schema.get("enum", [plain])[0]

    def _resolved(self, part):
        while "$ref" in part:
            _, _, section, name = part["$ref"].split("/")
            part = self._document["components"][section][name]
        return part

    def _validate(self, value, schema):
        Draft4Validator({"allOf": [schema], "components": self._document["components"]}).validate(value)
