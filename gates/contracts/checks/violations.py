"""One way in which code disagrees with a contract or with its callers."""

from dataclasses import dataclass

from gates.core.result import Finding


@dataclass(frozen=True)
class Violation:
    kind: str
    file: str
    line: int
    message: str
    about: str  # the endpoint or symbol, in words that stay the same when code moves
    culprit: str = ""  # the file whose change caused it
    owner: str = ""  # the agent at fault, where a contract says

    @property
    def subject(self) -> str:
        return f"{self.kind} {self.about}"

    def finding(self) -> Finding:
        related = (self.culprit,) if self.culprit else ()
        place = {"path": self.file, "line": self.line}
        return Finding(**place, message=self.message, subject=self.subject, related=related, agent=self.owner)
