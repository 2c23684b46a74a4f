"""What an execution agent is told before its first step."""

from blackboard.model.contracts import Contract
from blackboard.model.requirements import Requirement, RequirementTree, Status
from blackboard.model.run import Attempt
from harness.actions.harness import Harness
from knowledge_sources.agent.agent_workspace import AgentWorkspace
from knowledge_sources.agent.continuation import planning_conversation
from knowledge_sources.agent.conversation import Opening
from knowledge_sources.agent.llm.small_models import files_named_in
from knowledge_sources.agent.tools.instructions import instructions_for_attempt
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.project_facts import project_facts
from knowledge_sources.context.say_once import each_cause_once
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER

_NOTES = 8
_EARLIER_ATTEMPTS = 4
_OTHER_TASKS = 12


def opening(
    work: Work,
    agent_workspace: AgentWorkspace,
    attempt: Attempt,
    tree: RequirementTree,
    contracts: list[Contract],
    notes: list[str],
) -> Opening:
    task = tree[attempt.task]
    run = work.run
    validator = agent_workspace.harness.validator
    scope = list(dict.fromkeys([*validator.scope, *validator.granted]))
    tester = attempt.agent == TESTER
    agent = work.settings.agent(attempt.agent)
    others = [other for other in tree.tasks if other is not task and (tester or other.status is not Status.DONE)]
    goal = tree.lineage(task)[-1].description if task.parent else ""
    about = [task.description, *map(str, task.acceptance_criteria), *task.feedback, run.requirement]
    briefing = brief(agent_workspace.harness, " ".join(about), narrowed(scope), only_tests=tester)
    prompt = render(
        "executor_task",
        goal=goal,
        told=instructions_for_attempt(work, attempt.id, from_the_first=True),
        assumptions=run.assumptions,
        task=task,
        attempt=attempt,
        kept=agent_workspace.kept,
        feedback=each_cause_once(task.feedback),
        earlier=_earlier(work, task, attempt),
        others=others[:_OTHER_TASKS],
        tester=tester,
        scope=scope,
        owed=[failure for failure in run.owed if failure.owed_by == task.id],
        contracts=contracts,
        notes=notes[-_NOTES:],
        briefing=briefing,
        facts=project_facts(work, agent_workspace.harness, attempt.base),
    )
    system = render("executor", name=attempt.agent, agent=agent)
    named = files_named_in(" ".join([task.description, *map(str, task.acceptance_criteria), *task.feedback]))
    return Opening(
        system=system, task=prompt, all_files=briefing.all_files, named_files=named, scope=scope, told=notes[-_NOTES:]
    )


def opening_after_plan(
    work: Work, harness: Harness, attempt: Attempt, contracts: list[Contract], notes: list[str]
) -> Opening:
    """For an attempt that goes on in the planner's conversation: only what the planner has not been told."""
    earlier = planning_conversation(work)
    assert earlier
    system = earlier.messages[0].content
    told = "\n".join(message.content for message in earlier.messages[1:])
    task = work.board.get(Requirement, attempt.task)
    scope = list(dict.fromkeys([*harness.validator.scope, *harness.validator.granted]))
    guides = brief(harness, task.description, narrowed(scope)).conventions
    prompt = render(
        "executor_takes_over",
        name=attempt.agent,
        task=task,
        told=instructions_for_attempt(work, attempt.id, from_the_first=True),
        scope=scope,
        conventions={path: guide for path, guide in guides.items() if guide.strip() not in told},
        facts=[line for line in project_facts(work, harness, attempt.base).splitlines() if line not in told],
        contracts=contracts,
        notes=notes[-_NOTES:],
    )
    return Opening(system=system, task=prompt, scope=scope, told=notes[-_NOTES:], goes_on=True)


def narrowed(scope: list[str]) -> list[str]:
    """A scope of everything says nothing about what is relevant."""
    return [pattern for pattern in scope if pattern not in ("**", "*", ".", "./")]


def _earlier(work: Work, task: Requirement, attempt: Attempt) -> list[Attempt]:
    numbers = range(1, attempt.number)[-_EARLIER_ATTEMPTS:]
    return work.board.many(Attempt, [f"{task.id}-a{number}" for number in numbers])
