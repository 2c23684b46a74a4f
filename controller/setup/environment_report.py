"""Shows a project's declared environment: as lines for `doctor`, and as settings for `init`."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gates.checks.secrets.masking import masked
from harness.environment.declared.description import DeclaredEnvironment, Fact
from harness.environment.declared.detection import describe_commit
from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers import registry
from harness.environment.installers.lock_files import fault_in
from harness.environment.installers.recipe import Recipe
from harness.environment.services.catalog import kind_of, port_of
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.settings import SandboxSettings

_MAX_VALUE = 80


@dataclass(frozen=True)
class Description:
    declared: DeclaredEnvironment
    recipes: list[Recipe]
    lock_faults: list[str]

    @classmethod
    def of(cls, repository: Repository, settings: SandboxSettings) -> "Description":
        """Describe the work tree's environment. Nothing is run or downloaded."""
        with tempfile.TemporaryDirectory(prefix="maestro-", ignore_cleanup_errors=True) as folder:
            store = Store(Path(folder).resolve())
            repository.lend_objects(store)
            commit = repository.snapshot(store)
            declared = describe_commit(store, commit, repository.root, settings)
            detects = settings.install and not settings.setup
            tree = SourceTree.of(store, commit)
            recipes = registry.recipes(tree, declared) if detects else []
            faults = [fault_in(each.lock.file, tree.read(each.lock.file) or b"") for each in recipes if each.lock]
            return cls(declared, recipes, list(filter(None, faults)))

    def supplies(self, program: str) -> bool:
        """Whether a run would fetch this program if the machine lacks it."""
        names = {*self.declared.tools, *(each.name for recipe in self.recipes for each in recipe.programs)}
        if "nodejs" in names or any(recipe.python is None for recipe in self.recipes):
            names |= {"node", "npm", "npx"}
        return program in names

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each fact with its source, under the kind of fact that it is."""
        declared = self.declared
        for name, fact in declared.tools.items():
            yield "tool", f"{name} {fact.value}".strip() + f" ({fact.source})"
        for name, fact in declared.linters.items():
            yield "linter", f"{name} {fact.value} ({fact.source})"
        for recipe in self.recipes:
            source = recipe.lock.file if recipe.lock else next(iter(recipe.state))
            yield "packages", f"{recipe.tool}{_in(recipe.folder)} ({source})"
        for service in declared.services:
            if kind_of(own := service.settings):
                parts = {"port": port_of(own), "user": own.user, "database": own.database}
                details = "".join(f", {key} {value}" for key, value in parts.items() if value)
                yield "service", f"{own.name} {own.version}".strip() + f"{details} ({service.source})"
        for name, fact in declared.env.items():
            yield "variable", f"{masked(f'{name}={fact.value}')[:_MAX_VALUE]} ({fact.source})"
        for each in declared.app.processes if declared.app else ():
            yield "app", f"{masked(each.command)}{_in(each.folder)} ({each.source})"
        if declared.app:
            yield "app", f"at {declared.app.url}"
        steps = {"migration": declared.migrations, "test step": declared.before_tests + declared.tests}
        for kind, commands in steps.items():
            yield from ((kind, f"{masked(each.command)}{_in(each.folder)} ({each.source})") for each in commands)

    def as_config(self) -> str:
        """The `tools`, `services` and `env` settings, with each source as a comment."""
        declared = self.declared
        services = [each for each in declared.services if kind_of(each.settings)]
        blocks = {
            "tools": [(f"- {json.dumps(_tool(name, fact))}", fact.source) for name, fact in declared.tools.items()],
            "services": [
                (f"- {each.settings.model_dump_json(exclude_defaults=True)}", each.source) for each in services
            ],
            "env": [(f"{json.dumps(name)}: {_quoted(fact.value)}", fact.source) for name, fact in declared.env.items()],
        }
        # What the secret scan would stop is left to detection. `services` is taken whole or not at all.
        if any(masked(line) != line for line, _ in blocks["services"]):
            del blocks["services"]
        lines = []
        for key, entries in blocks.items():
            if kept := [f"  {line}  # from {json.dumps(source)}" for line, source in entries if masked(line) == line]:
                lines += [f"{key}:", *kept]
        return "\n".join(lines)


def _in(folder: str) -> str:
    return "" if folder == "." else f" in {folder}"


def _tool(name: str, fact: Fact) -> str:
    return f"{name}={fact.value}" if fact.value[:1].isdigit() else name + fact.value


def _quoted(text: str) -> str:
    """Quote text for YAML, which does not join the two escapes that JSON writes for an emoji."""
    return json.dumps(text, ensure_ascii=text.isascii() or not text.isprintable())
