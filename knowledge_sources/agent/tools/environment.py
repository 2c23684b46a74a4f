"""The tool by which an agent asks a person for a tool or a service that the project does not declare."""

from collections.abc import Callable
from dataclasses import dataclass

from blackboard.model.jobs import Decision
from harness.environment.grants import PACKAGE_SPEC, granted_services, why_ungranted
from harness.environment.services.catalog import KINDS, kind_of, port_of
from harness.policy.validator import Refused
from knowledge_sources.runtime.work import Work


@dataclass(frozen=True)
class EnvironmentRequests:
    work: Work

    def tools(self) -> list[Callable[..., str]]:
        return [self.request_environment]

    def request_environment(self, reason: str, tool: str = "", service: str = "") -> str:
        """Ask a person for a conda-forge program (tool: ffmpeg) or a server (service: redis=7) that is missing."""
        if bool(tool) == bool(service) or not PACKAGE_SPEC.fullmatch(tool or service):
            raise Refused("Name one tool or one service, as NAME or NAME=VERSION.")
        grants = {"tools": [tool]} if tool else {"services": [service]}
        services = [each.settings for each in granted_services(grants)]
        if not all(map(kind_of, services)):
            raise Refused(f"There is no service {service}. There are: {', '.join(KINDS)}.")
        what = f"the tool {tool}" if tool else f"the service {service}"
        approval = self.work.ask(f"Add {what} from conda-forge to this run?", reason[:2000], grants)
        if approval.decision is not Decision.APPROVED:
            raise Refused(f"A person rejected it. {approval.answer}".strip())
        if failure := why_ungranted(grants, self.work.sandbox):
            raise Refused(f"It was approved, but cannot be had. {failure}")
        place = f"at localhost:{port_of(services[0])}, with no password" if services else "on PATH"
        return f"It is {place}, for you and for the gates. Declare it where the project lists what it needs."
