"""The list of projects, with what each gave when it was set up without Maestro."""

from pathlib import Path

from blackboard.documents import Document, read_document


class ByHand(Document):
    passed: int
    setup: str  # in short
    test: str  # also the yardstick for the test gate's time
    folder: str = "."


class ListedProject(Document):
    repository: str  # on GitHub
    commit: str
    shape: str
    known: bool = False  # whether it was at hand while detection was written
    by_hand: ByHand | None = None
    first_try: int | None = None  # the tests that passed when Maestro first met it
    first_fault: str = ""

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]

    def is_met_by(self, passed: int | None) -> bool:
        """Whether that is at least 95% of the by-hand count."""
        return bool(self.by_hand and passed and passed >= 0.95 * self.by_hand.passed)


class ProjectList(Document):
    projects: list[ListedProject]


def listed_projects() -> list[ListedProject]:
    return read_document(Path(__file__).with_name("projects.yaml"), ProjectList).projects
