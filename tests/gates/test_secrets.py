"""Every key here is made up while the test runs."""

import base64
import json
import string
import subprocess
from collections import Counter
from pathlib import Path
from random import Random
from uuid import UUID

from bench.planted_secrets import TOKENS, made_up, planted
from gates.checks.secrets.baseline import BASELINE_FILE
from gates.checks.secrets.rules import FORMATS, SUSPECTS
from gates.checks.secrets.scan import scan
from tests.kit import CALC

KEY, SECOND = (made_up(TOKENS["GitHub token"], Random(seed)) for seed in (1, 2))


def test_every_format_is_found_under_its_own_name():
    random, found, made = Random(0), Counter(), Counter()
    for kind, text in (each for _ in range(40) for each in planted(random)):
        made[kind] += 1
        found[kind] += [secret.kind for secret in scan("settings.py", text.encode())] == [kind]
    assert len(FORMATS) >= 40 and set(made) == {*FORMATS, *SUSPECTS}
    assert {kind: found[kind] / made[kind] for kind in made if found[kind] < 0.9 * made[kind]} == {}


def test_a_key_in_an_untracked_file_is_found_however_it_is_saved(project, command):
    files = {
        "new file.txt": f"\ntoken: {KEY}\n".encode(),
        "crlf.txt": f"a\r\ntoken: {KEY}\r\n".encode(),
        "latin.txt": b"caf\xe9\n\xe9" + f" {KEY}\n".encode(),
        "utf16.txt": f"\n{KEY}\n".encode("utf-16"),
        "binary.dat": f"\0\n{KEY}\n".encode(),
    }
    project.commit({"a.txt": ""}).write(files)
    assert [(each.path, each.line) for each in command()["secretscan"].findings] == [(p, 2) for p in sorted(files)]


def test_a_file_past_the_limit_is_named_and_the_next_is_still_read(project, gate, monkeypatch):
    monkeypatch.setattr("gates.core.blobs.MAX_READ_BYTES", 100)
    project.write({"a.txt": "long " * 100, "b.txt": "", "c.txt": KEY, "d.txt": KEY})
    result = gate("secretscan")
    assert ([each.path for each in result.findings], result.details.endswith(": a.txt")) == (["c.txt", "d.txt"], True)


def test_what_only_looks_random_passes(project, command):
    random = Random(3)
    lines = [
        f'"integrity": "sha512-{base64.b64encode(random.randbytes(64)).decode()}",',
        f'hash = "sha256:{random.randbytes(32).hex()}"',
        f'request_token = "{UUID(bytes=random.randbytes(16))}"',
        f'commit = "{random.randbytes(20).hex()}"',
        f"uses: actions/checkout@{random.randbytes(20).hex()}",
        'password = os.environ["DATABASE_PASSWORD"]',
        "password = settings.DATABASE_PASSWORD_V2",
        'api_key: "${PAYMENTS_API_KEY_2024}"',
        'token = "<your-token-goes-here>"',
        'key = "AKIAIOSFODNN7EXAMPLE"',
        'aws_secret_access_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"',
        r'token = r"\bxapp-\d-[A-Za-z0-9-]{30,}"',
        "ghp_" + "x" * 36,
        "postgres://user:password@localhost/db",
        "postgres://app:${DB_PASSWORD}@db/shop",
        'ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"',
        'field = "id_inner2_set-MAX_NUM_FORMS"',
        'module = "select2/i18n/sr-Cyrl"',
        f'"Authorization": "Basic {base64.b64encode(b"someone:mypassword").decode()}"',
        'view = "AbstractSingletonProxyFactoryBean2"',
        'secret_name = "projects/shop/secrets/stripe2"',
    ]
    locks = {"go.sum": "example.org/a v1.0.0 h1:<b43>=\n", "yarn.lock": '  resolved "<b43>="\n'}
    project.write({"settings.py": "\n".join(lines)} | {path: made_up(text, random) for path, text in locks.items()})
    result = command("secretscan", base=None)["secretscan"]
    assert (result.status, result.details, result.findings) == ("passed", "3 files", [])


def test_in_a_test_file_a_string_needs_a_telling_name_or_format():
    random = Random(4)
    basic = base64.b64encode(made_up("app:<a20>", random).encode()).decode()
    content = made_up(f'expected = "<a40>"\nSECRET2 = "<a40>"\nsend("{KEY}")\nsend("Basic {basic}")\n', random).encode()
    assert [each.line for each in scan("app.py", content)] == [1, 2, 3, 4]
    assert [each.line for each in scan("tests/test_app.py", content)] == [2, 3, 4]


def test_thresholds_go_by_extension_and_can_be_set(project, gate):
    line = made_up('value: "<b64>"\n', Random(5))
    project.commit({"a.txt": ""}).write({"a.py": line, "a.yaml": line})
    assert [each.path for each in gate("secretscan").findings] == ["a.py"]
    result = gate("secretscan", secretscan_per_extension_thresholds={"py": 6, ".YAML": 4.5})
    assert [each.path for each in result.findings] == ["a.yaml"]


def test_a_baselined_key_may_move_and_a_second_one_fails(project, maestro):
    def scanned():
        return maestro("gates", "--repo", project.root, "--only", "secretscan", "--json")

    project.commit({".maestro/config.yaml": "qa_gates: {secretscan_baseline_enabled: true}", "a.txt": f"{KEY}\n"})
    assert scanned().code == 1  # a missing baseline hides nothing
    made = maestro("secretscan", "baseline", "--repo", project.root)
    stored = (project.root / BASELINE_FILE).read_text()
    assert (made.code, len(json.loads(stored)["findings"]), KEY[4:] in stored + made.out) == (0, 1, False), made
    project.write({"a.txt": "\n" * 10 + f"{KEY}\n"})
    assert scanned().code == 0
    project.write({"a.txt": f"{KEY}\n{SECOND}\n"})
    ran = scanned()
    assert (ran.code, [each["line"] for each in ran.json["gates"][0]["findings"]]) == (1, [2]), ran
    assert SECOND[4:] not in ran.out and KEY[4:] not in ran.out


def test_a_failing_test_that_prints_a_secret_does_not_show_it(project, gate):
    test = f"def test_key():\n    key = '{KEY}'\n    raise ValueError(key)\n"
    project.commit(CALC).write({"tests/test_key.py": test})
    result = gate("test_runner")
    assert "ValueError: ghp_..." in result.findings[0].message and KEY not in result.model_dump_json()


def test_this_repository_holds_no_secret():
    root = Path(__file__).parents[2]
    paths = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True, text=True, check=True).stdout
    files = [path for path in paths.split("\0") if (root / path).is_file()]
    assert len(files) > 100
    assert [(path, each.line, each.kind) for path in files for each in scan(path, (root / path).read_bytes())] == []


RANDOM_KEY = "".join(Random(3).choices(string.ascii_letters + string.digits, k=32))


def test_a_key_in_a_notebook_or_a_json_string_is_found_as_in_a_python_file():
    line = f'api_key = "{RANDOM_KEY}"\n'
    picture = {"data": {"image/png": base64.b64encode(Random(4).randbytes(48)).decode()}}
    notebook = json.dumps({"cells": [{"outputs": [picture], "source": ["import os\n", line]}]}, indent=1)
    (secret,) = scan("a.ipynb", notebook.encode())
    assert line in json.loads(notebook.splitlines()[secret.line - 1])
    assert [each.value for each in scan("a.json", json.dumps({"code": line}).encode())] == [secret.value]


def test_in_a_generated_file_only_known_formats_count(project, gate):
    data = f'DATA = "{base64.b64encode(Random(4).randbytes(48)).decode()}"\n'
    files = {
        "marked.py": f"# Code generated by protoc. DO NOT EDIT.\n{data}",
        "tagged.js": f"/**\n * @generated\n */\n{data}",
        "client/listed.py": data,
        "with_key.py": f'# @generated\nKEY = "{KEY}"\n',
        "settings.py": f'"""Generated by django-admin startproject."""\n{data}',
    }
    project.commit({".gitattributes": "client/** linguist-generated=true\n"}).write(files)
    assert [each.path for each in gate("secretscan").findings] == ["settings.py", "with_key.py"]
