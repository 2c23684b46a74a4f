import json
import venv

from tests.kit import needs


def said(result):
    return {(each.path, each.line): each.message for each in result.findings}


def test_invented_python_names_are_found_with_the_nearest_real_one(project, command):
    project.commit({"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/prices.py": "def total():\n    pass\n"})
    lines = [
        "from json import parse",
        "import os",
        "os.path.joinpath('a')",
        "import no_such_package",
        "from shop.prices import totals",
        "from .price import total",
        "import os.nothing",
        "from . import basket",
    ]
    project.write({"src/shop/cart.py": "\n".join(lines), "ty.toml": '[rules]\nall = "ignore"\n'})
    found = {
        line: message for (_, line), message in said(command("hallucination_guard")["hallucination_guard"]).items()
    }
    assert sorted(found) == [1, 3, 4, 5, 6, 7, 8]
    assert [found[line].rpartition("Did you mean ")[2] for line in (3, 5, 6)] == ["`join`?", "`total`?", "`prices`?"]


def test_python_that_is_optional_declared_or_dynamic_passes(project, command):
    source = """
import contextlib, os, re, sys
import yaml, requests.adapters
from dateutil import parser
try:
    import ujson as json
except ImportError:
    import simplejson as json
with contextlib.suppress(ModuleNotFoundError):
    import uvloop
if hasattr(sys, "frozen"):
    sys._MEIPASS
if os.name == "nt":
    os.startfile
if sys.implementation.name == "pypy":
    sys.pypy_version_info
if has_orjson:
    import orjson
from pkg.aliases.json.decoder import scanstring
re._cache
import helper
from pkg._version import VERSION
"text".no_such_method()
"""
    manifest = '[project]\ndependencies = ["PyYAML>=6", "requests[socks]", "python-dateutil"]\n'
    files = {"pyproject.toml": manifest, ".gitignore": "_version.py\n", "pkg/__init__.py": "", "scripts/helper.py": ""}
    files["pkg/aliases.py"] = "import json, sys\nsys.modules['pkg.aliases.json'] = json\n"
    project.commit(files).write({"a.py": source, "examples/draw.py": "import turtles\n"})
    result = command("hallucination_guard")["hallucination_guard"]
    assert (result.status, result.findings) == ("passed", [])
    assert "not checked: dateutil, requests, turtles, yaml" in result.details


def test_only_a_test_may_import_a_module_that_it_has_put_on_the_path(project, gate):
    source = "import sys\n\n\ndef test_it(tmp_path):\n    sys.path.append(str(tmp_path))\n    import made.here\n"
    project.commit({"pyproject.toml": ""}).write({"a.py": source, "tests/test_a.py": f"import invented\n{source}"})
    assert set(said(gate("hallucination_guard"))) == {("a.py", 6), ("tests/test_a.py", 1)}


def test_an_old_invention_does_not_block_but_a_new_dependency_that_is_not_installed_does(project, gate):
    project.commit({"pyproject.toml": "", ".gitignore": ".venv\n", "a.py": "import old_thing\n"})
    venv.create(project.root / ".venv", symlinks=True)
    project.write(
        {"pyproject.toml": '[project]\ndependencies = ["magicjson"]\n', "a.py": "import magicjson\nimport old_thing\n"}
    )
    result = gate("hallucination_guard")
    assert ([each.subject for each in result.findings], [each.subject for each in result.known]) == (
        ["magicjson"],
        ["old_thing"],
    )


def test_javascript_imports_exports_and_packages(project, gate):
    project.commit(
        {
            ".gitignore": "dist/\n",
            "package.json": json.dumps({"dependencies": {"react": "19"}}),
            "tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@app/*": ["src/*"]}}}),
            "src/prices.ts": "export function total() {}\nexport const { a, b: c } = x, d = 1;\nexport type T = 1;\n",
            "src/index.ts": "export * from './prices';\nexport * as all from './prices';\n",
            "src/old.js": "module.exports = { one, two: 2 };\n",
            "src/style.css": "",
        }
    )
    good = [
        "import { total, a, c, d, type T, all } from '.';",
        "import { total as sum } from './prices.js';",
        "import './style.css'; import x from '../dist/x'; import y from '@app/y'; import z from '#z';",
        "import r from 'react/jsx-runtime'; import fs from 'fs/promises'; import t from 'node:test';",
        "const { one, two } = require('./old');",
        "try { require('optional-thing'); } catch {}",
    ]
    bad = [
        "import { totals } from './index';",
        "import p from './price';",
        "import r from 'reactt';",
        "const { three } = require('./old');",
        "import f from 'node:files';",
    ]
    project.write({"src/good.ts": "\n".join(good), "src/bad.ts": "\n".join(bad)})
    found = said(gate("hallucination_guard"))
    assert sorted(found) == [("src/bad.ts", line) for line in range(1, 6)]
    hints = [found["src/bad.ts", line].rpartition("Did you mean ")[2] for line in (1, 2, 3)]
    assert hints == ["`total`?", "`./prices`?", "`react`?"]


@needs("gcc")
def test_c_calls_are_looked_up_across_files_and_in_system_headers(project, gate):
    header = "#ifndef LIST_H\n#define LIST_H\n#include <string.h>\nint list_length(void);\n#endif\n"
    project.commit({"include/list.h": header, "other.c": "int elsewhere(void) { return 1; }\n"})
    lines = [
        '#include "list.h"',
        "#include <stdio.h>",
        "int run(int (*each)(void)) {",
        '  printf("%zu", strlen("a") + list_length() + elsewhere() + each());',
        "#ifdef _WIN32",
        "  GetTickCount();",
        "#endif",
        "  return list_lenght();",
        "}",
    ]
    library = "#include <absent/library.h>\nint f(void) { return library_call(); }\n"
    project.write({"main.c": "\n".join(lines), "uses.c": library, "lost.cpp": '#include "lists.h"\n'})
    found = said(gate("hallucination_guard"))
    assert sorted(found) == [("lost.cpp", 1), ("main.c", 8)]
    assert found["main.c", 8].endswith("Did you mean `list_length`?")
