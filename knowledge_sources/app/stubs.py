"""The stand-in for a provider that a consumer works beside."""

from urllib.parse import urlsplit

from blackboard.model.contracts import Contract
from harness.environment.app.session import add_stub_program
from harness.environment.app.visit import StubAnswer
from harness.environment.shell import Shell
from knowledge_sources.runtime.work import Work


def stubs_for(work: Work) -> list[StubAnswer]:
    """The examples of the contracts that this job's agent uses, and whose owner has yet to land."""
    if not work.gate_environment.app:
        return []
    from gates.app.stubs import stubs_of
    from knowledge_sources.app.walks import terms_of

    agent = work.job.source
    at_work = {task.assignee for task in work.board.tree().unfinished()} - {agent}
    awaited = [each for each in work.board.all(Contract) if agent in each.consumers and each.owner in at_work]
    return list(stubs_of(terms_of(awaited)))


def lend_stub(work: Work, shell: Shell) -> None:
    """Give an agent's commands the program that serves those examples, if there are any."""
    if (app := work.gate_environment.app) and (stubs := stubs_for(work)):
        add_stub_program(shell, stubs, urlsplit(app.api or app.url).port or 80)
