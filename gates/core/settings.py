"""The `qa_gates` block of the config."""

import posixpath

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator
from pydantic.json_schema import SkipJsonSchema

from gates.core.time_limits import GENEROUS
from harness.git.patterns import valid_pattern

PER_PROJECT = ("lint", "build_check", "test_runner")
TIMED = ("build_check", "test_runner")  # gates whose default time limit is based on how long they took before
_OFF_BY_DEFAULT = ("sast_scan", "mutation_test")
_DEFAULT_SECONDS = 300


class GateSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    syntax_check: bool = True
    lint: bool = True
    build_check: bool = True
    test_runner: bool = True
    secretscan: bool = True
    hallucination_guard: bool = True
    test_integrity: bool = True
    contracts: bool = True
    lock_files: bool = True
    disabled: list[str] = []  # turns off gates that have no switch of their own, such as plugins
    secretscan_baseline_enabled: bool = False
    secretscan_accepted: list[str] = []  # fingerprints. The baseline's are added when the config is read.
    secretscan_per_extension_thresholds: dict[str, PositiveFloat] = {}
    sast_scan: bool = False
    mutation_test: bool = False  # only a hint to the planner; mutation_test_enabled runs the gate
    mutation_test_enabled: bool = False
    mutation_test_threshold: float = Field(default=0.7, ge=0, le=1)
    mutation_test_judge: bool = False  # in a run, a model may discount surviving mutants that behave the same
    exclude: list[str] = []  # patterns of files that only the test gates look at
    # By gate: one command for the repository, or one for each folder or language.
    commands: dict[str, str | dict[str, str]] = {}
    required: list[str] = []  # gates for which a missing tool, or a suite that ran nothing, is a failure
    timeout: PositiveFloat | None = (
        None  # seconds, for each command. By default builds and tests go by the base's time.
    )
    timeouts: dict[str, PositiveFloat] = {}  # by gate
    config_file: SkipJsonSchema[str | None] = None  # the config file that a run read, for `resume` to read again

    @field_validator("disabled")
    @classmethod
    def _without_switches(cls, gates: list[str]) -> list[str]:
        for gate in gates:
            if gate in cls.model_fields:
                raise ValueError(f"{gate} has a switch of its own. Take it off this list, and set `{gate}: false`")
        return gates

    @field_validator("exclude")
    @classmethod
    def _patterns(cls, patterns: list[str]) -> list[str]:
        return [valid_pattern(pattern) for pattern in patterns]

    @field_validator("secretscan_per_extension_thresholds")
    @classmethod
    def _extensions(cls, thresholds: dict[str, float]) -> dict[str, float]:
        return {"." + extension.lstrip("*.").lower(): value for extension, value in thresholds.items()}

    @field_validator("commands")
    @classmethod
    def _commands(cls, commands: dict[str, str | dict[str, str]]) -> dict[str, str | dict[str, str]]:
        for gate, command in commands.items():
            if isinstance(command, dict) and gate not in PER_PROJECT:
                raise ValueError(f"{gate} takes one command. Only {', '.join(PER_PROJECT)} take one for each project")
            if not all(each.strip() for each in (command.values() if isinstance(command, dict) else [command])):
                raise ValueError(f"the command of {gate} is empty. To turn the gate off, set `{gate}: false`")
        return commands

    def enabled(self, gate: str) -> bool:
        if gate in self.disabled:
            return False
        return self.mutation_test_enabled if gate == "mutation_test" else getattr(self, gate, True) is not False

    def requires(self, gate: str) -> bool:
        """Whether a missing tool fails this gate: the user has required it, turned it on or given it a command."""
        return gate in self.required or gate in self.commands or gate in _OFF_BY_DEFAULT

    def limit_of(self, gate: str) -> float | None:
        """The time limit that the user has set, if any. Mutation has a cap of its own, and ignores `timeout`."""
        return self.timeouts.get(gate, None if gate == "mutation_test" else self.timeout)

    def timeout_of(self, gate: str) -> float:
        """The user's time limit for this gate, or a fixed default.

        For builds and tests, `Checkout.project_shell` replaces the default with one based on measured times.
        """
        return self.limit_of(gate) or (GENEROUS if gate in TIMED else _DEFAULT_SECONDS)

    def command_of(self, gate: str, folder: str = ".", language: str = "") -> str:
        """The configured command for a project, if there is one."""
        command = self.commands.get(gate, "")
        if isinstance(command, str):
            return command
        return {posixpath.normpath(key): each for key, each in command.items()}.get(folder) or command.get(language, "")

    def has_one_command(self, gate: str) -> bool:
        """Whether one command, run from the root, stands for every project."""
        return isinstance(self.commands.get(gate), str)
