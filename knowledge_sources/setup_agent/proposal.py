"""The settings that the set-up agent may propose, and the file in which they are kept for a repository."""

import re
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from blackboard.home import home_folder
from blackboard.model.events import digest
from harness.environment.grants import PACKAGE_SPEC
from harness.sandbox.settings import ServiceSettings
from knowledge_sources.prompting import as_yaml
from knowledge_sources.settings import Settings

FORMAT = 1

PackageSpec = Annotated[str, Field(pattern=PACKAGE_SPEC.pattern)]

_SELECTS = re.compile(
    r".*::.*|\w+(\.\w+)*\.(?-i:[A-Z])[\w.]*|"  # one test or class, by its id or its dotted name
    r"-[kmtgfi].*|--(deselect|ignore|exclude|skip|grep|fgrep|invert|filter|tag|lf|last-failed|shard|only|changed|"
    r"test-?(name|path|skip|only|match|regex)|collect-only|co$|override-ini|project).*|-o",
    re.IGNORECASE,
)
_CHANGES_THE_RUNNER = re.compile(r"PYTEST_.*|.*SKIP.*|PATH|HOME|BASH_ENV|LD_.*|.*_PROXY", re.IGNORECASE)


class SetupProposal(BaseModel, extra="forbid"):
    """Settings that the set-up agent may propose. It has no field for a host, a mount or a passed variable."""

    tools: list[PackageSpec] = []
    services: list[ServiceSettings] = []
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = {}
    setup: list[str] = []
    test_command: str = ""

    def objection(self, settings: Settings) -> str:
        """Why it may not even be tried. Empty if it may."""
        if names := [name for name in self.env if _CHANGES_THE_RUNNER.fullmatch(name)]:
            return f"You may not set {names[0]}."
        options = [word for name, value in self.env.items() if re.search("OPT|ARGS", name) for word in value.split()]
        if selecting := next(filter(_SELECTS.fullmatch, options), None):
            return f"A variable may not leave tests out, as `{selecting}` can."
        if self.setup and (settings.setup or not settings.install):
            return "The user's config says how dependencies are installed, so `setup` cannot be proposed."
        if self.setup and any("=" not in variable for variable in settings.setup_env):
            return "Installs are given the user's secrets (`setup_env`), so `setup` cannot be proposed."
        if self.test_command and "test_runner" in settings.qa_gates.commands:
            return "The user's config has a test command, so another cannot be proposed."
        return _objection_to_command(self.test_command)

    def under(self, settings: Settings) -> Settings:
        """The user's settings, with these where they are silent."""
        gates = settings.qa_gates
        if self.test_command:
            gates = gates.model_copy(update={"commands": {"test_runner": self.test_command} | gates.commands})
        update = {"tools": [*settings.tools, *self.tools], "env": self.env | settings.env, "qa_gates": gates}
        if self.services and settings.services is None:
            update["services"] = self.services
        if self.setup and not settings.setup:
            update["setup"] = self.setup
        return settings.model_copy(update=update)

    def as_config(self) -> str:
        config = self.model_dump(exclude_defaults=True, exclude={"test_command"})
        if self.test_command:
            config["qa_gates"] = {"commands": {"test_runner": self.test_command}}
        return as_yaml(config)


def _objection_to_command(command: str) -> str:
    plain = re.sub(r"^\s*cd +[\w./-]+ *&&", "", command)
    if re.search(r"[;&|<>`$(\n]", plain):
        return "The test command must be one plain command, perhaps after `cd FOLDER &&`. Put other steps in `setup`."
    try:
        words = shlex.split(plain)
    except ValueError as error:
        return f"The test command cannot be read: {error}."
    if words and "=" in words[0]:
        return "Put the test command's variables in `env`."
    pairs = zip(["", *words], words, strict=False)
    options = [word for before, word in pairs if not (word == "-m" and re.search(r"python[\d.]*$|^run$", before))]
    if selecting := next(filter(_SELECTS.fullmatch, options), None):
        return f"The test command may not leave tests out, as `{selecting}` can."
    return ""


class KeptSetup(BaseModel):
    format: int = FORMAT
    repo: str
    proposal: SetupProposal


def kept_file(repo: str) -> Path:
    return home_folder("setups") / f"{digest(repo)}.json"


def kept_proposal(repo: str) -> SetupProposal | None:
    """What worked for this repository before. A file that is damaged, or of a later format, counts as none."""
    with suppress(FileNotFoundError, ValueError):
        kept = KeptSetup.model_validate_json(kept_file(repo).read_bytes())
        if kept.format <= FORMAT:
            return kept.proposal
    return None


def keep_proposal(repo: str, proposal: SetupProposal) -> None:
    file = kept_file(repo)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(KeptSetup(repo=repo, proposal=proposal).model_dump_json(indent=2))
    Path(draft.name).replace(file)
