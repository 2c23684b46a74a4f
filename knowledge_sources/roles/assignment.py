"""What an execution agent is told before its first step."""

from blackboard.contracts import Contract
from blackboard.requirements import Requirement, Status, Tree
from blackboard.run import Attempt
from knowledge_sources.briefing import brief
from knowledge_sources.desk import TaskDesk
from knowledge_sources.llm.conversation import Opening
from knowledge_sources.prompting import render
from knowledge_sources.settings import TESTER
from knowledge_sources.work import Work

_NOTES = 8
_EARLIER_ATTEMPTS = 4
_OTHER_TASKS = 12
_TESTS = ["test*/", "spec/", "__tests__/", "e2e/", "test_*", "*_test.*", "*.test.*", "*.spec.*", "conftest.py"]


def opening(
    work: Work, desk: TaskDesk, attempt: Attempt, tree: Tree, contracts: list[Contract], notes: list[str]
) -> Opening:
    node = tree[attempt.task]
    run = work.run
    validator = desk.harness.validator
    scope = [*validator.scope, *validator.granted]
    tester = attempt.agent == TESTER
    agent = work.settings.agent(attempt.agent)
    others = [leaf for leaf in tree.leaves if leaf is not node and (tester or leaf.status is not Status.DONE)]
    goal = tree.lineage(node)[-1].description if node.parent else ""
    about = [node.description, *map(str, node.acceptance_criteria), *node.feedback, run.requirement]
    briefing = brief(desk.harness, " ".join(about), narrowed(scope), only=_TESTS if tester else None)
    task = render(
        "executor_task",
        goal=goal,
        assumptions=run.assumptions,
        node=node,
        attempt=attempt,
        kept=desk.kept,
        earlier=_earlier(work, node, attempt),
        others=others[:_OTHER_TASKS],
        tester=tester,
        scope=scope,
        owed=[failure for failure in run.owed if failure.owed_by == node.id],
        contracts=contracts,
        notes=notes[-_NOTES:],
        briefing=briefing,
    )
    system = render("executor", name=attempt.agent, agent=agent)
    return Opening(system=system, task=task, all_files=briefing.all_files, scope=scope, told=notes[-_NOTES:])


def narrowed(scope: list[str]) -> list[str]:
    """A scope of everything says nothing about what is relevant."""
    return [pattern for pattern in scope if pattern not in ("**", "*", ".", "./")]


def _earlier(work: Work, node: Requirement, attempt: Attempt) -> list[Attempt]:
    numbers = range(1, attempt.number)[-_EARLIER_ATTEMPTS:]
    return work.board.many(Attempt, [f"{node.id}-a{number}" for number in numbers])
