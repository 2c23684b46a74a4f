"""Reads tox's default test environment. Maestro installs and runs what it lists, as tox would need a network."""

import configparser
import re
import shlex
import sys
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from harness.environment.declared.source_tree import SourceTree, Unreadable, listed, mapping
from harness.environment.declared.variables import UNKNOWN

_CONDITION = re.compile(r"([\w{},.!-]+(?:, [\w{},.!-]+)*): +(.*)")
_PLACES = {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python", "/": "/", ":": ":"}
_TEMPORARY = re.compile(r"env_?tmp_?dir|temp_dir|(tox)?work_?dir|env_?(log_?)?dir")


def as_script(tree: SourceTree, folder: PurePosixPath) -> str:
    """The shell commands that would do what `tox` does for its default environment."""
    with suppress(Unreadable, configparser.Error):
        block = _from_ini(tree, folder) or _from_toml(tree, folder)
        lines = [f"export {shlex.quote(re.sub(r' *= *', '=', line, count=1))}" for line in block.get("setenv", [])]
        for line in block.get("deps", []):
            lines.append(f"pip install {line if line.startswith('-') else shlex.quote(line)}")
        if extras := block.get("extras"):
            lines.append(f"pip install '.[{','.join(extras)}]'")
        lines += [f"pip install --group {group}" for group in block.get("dependencygroups", [])]
        lines += [f"cd {place}" for place in block.get("changedir", [])]
        return "\n".join(lines + [line.lstrip("-! ") for line in block.get("commands", [])])
    return ""


def _from_ini(tree: SourceTree, folder: PurePosixPath) -> dict[str, list[str]]:
    embedded = _tool_table(tree, folder).get("legacy_tox_ini")
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=[" #"])
    parser.read_string(tree.text(folder / "tox.ini") or str(embedded or "") or tree.text(folder / "setup.cfg"))
    if not parser.has_section("testenv"):
        return {}

    def referred(found: re.Match[str]) -> str:
        return parser.get(found[1], found[2], fallback="")

    factors = _factors(parser.get("tox", "envlist", fallback="") or parser.get("tox", "env_list", fallback=""))
    block = {}
    for key, value in parser["testenv"].items():
        lines = re.sub(r"\{\[([^\]]+)\](\w+)\}", referred, value).replace("\\\n", " ").splitlines()
        chosen = (_chosen(line.partition(" #")[0].strip(), factors) for line in lines)
        block[key.replace("_", "")] = [_substituted(line) for line in chosen if line]
    return block


def _from_toml(tree: SourceTree, folder: PurePosixPath) -> dict[str, list[str]]:
    base = mapping((tree.toml(folder / "tox.toml") or _tool_table(tree, folder)).get("env_run_base"))
    block = {key.replace("_", ""): _words(base.get(key)) for key in ("deps", "extras", "dependency_groups")}
    block["setenv"] = [f"{k}={_substituted(v)}" for k, v in mapping(base.get("set_env")).items() if isinstance(v, str)]
    block["commands"] = [shlex.join(_words(command)) for command in listed(base.get("commands"))]
    return block


def _tool_table(tree: SourceTree, folder: PurePosixPath) -> dict[str, Any]:
    return mapping(mapping(tree.toml(folder / "pyproject.toml").get("tool")).get("tox"))


def _words(value: Any) -> list[str]:
    """The strings in a TOML list. A table such as `{replace = "posargs", default = ["tests"]}` gives its default."""
    words = []
    for each in listed(value):
        words += _words(each.get("default")) if isinstance(each, dict) else [_substituted(str(each))]
    return [word for word in words if word]


def _factors(envlist: str) -> set[str]:
    """The tox factors, such as py311 and django42, of the first listed environment that uses Maestro's Python."""
    names = _expanded_names(envlist)
    own = f"3{sys.version_info.minor}"
    fitting = [name for name in names if own in name.replace(".", "")] or names[:1]
    return {"py", f"py{own}", *(fitting[0].split("-") if fitting else ())}


def _expanded_names(text: str) -> list[str]:
    pending = re.findall(r"(?:\{[^}]*\}|[^\s,{])+", text)
    names: list[str] = []
    while pending and len(names) < 1000:
        name = pending.pop(0)
        if group := re.search(r"\{([^}]*)\}", name):
            pending[:0] = [name.replace(group[0], each.strip(), 1) for each in group[1].split(",")]
        else:
            names.append(name)
    return names


def _chosen(line: str, factors: set[str]) -> str:
    """The line without its condition, such as `django42:`, or nothing if that does not hold."""
    if not (found := _CONDITION.fullmatch(line)):
        return line
    for name in _expanded_names(found[1]):
        if all((part.lstrip("!") in factors) != part.startswith("!") for part in name.split("-")):
            return found[2]
    return ""


def _substituted(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        name, _, rest = found[1].partition(":")
        if _TEMPORARY.fullmatch(name):
            return UNKNOWN
        if name == "env":
            return rest.partition(":")[2]
        return rest if name == "posargs" else _PLACES.get(found[1], "")

    for _ in range(3):
        text = re.sub(r"\{([^{}]*)\}", value, text)
    return text
