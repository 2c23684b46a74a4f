"""The `qa_gates` block of the config."""

from pydantic import BaseModel, ConfigDict, Field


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
    secretscan_baseline_enabled: bool = False
    secretscan_per_extension_thresholds: dict[str, float] = {}
    sast_scan: bool = False
    mutation_test: bool = False  # only a hint to the planner; the next key runs the gate
    mutation_test_enabled: bool = False
    mutation_test_threshold: float = Field(default=0.7, ge=0, le=1)
    required: list[str] = []  # gates for which a missing tool is a failure
    timeout: float = Field(default=60, gt=0)  # seconds, for each command
    timeouts: dict[str, float] = {}  # by gate

    def enabled(self, gate: str) -> bool:
        return self.mutation_test_enabled if gate == "mutation_test" else bool(getattr(self, gate, True))

    def timeout_of(self, gate: str) -> float:
        return self.timeouts.get(gate, self.timeout)
