"""Sends a contract's examples to the running app, whatever it is written in."""

from typing import Any

from gates.app.runner import AppRunner
from gates.contracts.checks.http_examples import Example, login_request, request_of, wrong_answer
from gates.contracts.schemas.schema import Endpoint, Login
from gates.core.checkout import Checkout
from gates.core.result import Unfinished
from harness.environment.app.visit import VisitPlan


def send_examples(
    runner: AppRunner, checkout: Checkout, login: Login | None, examples: list[tuple[Endpoint, Example]]
) -> list[dict[str, Any]] | None:
    """An outcome for each example, with its `fault` or why it is `unchecked`. None if the app does not start."""
    plan = VisitPlan(login=login and login_request(login), requests=[request_of(*each) for each in examples])
    try:
        visited = runner.visit(checkout, plan)
    except Unfinished:
        return None
    answers = visited.visit.answers
    mask = visited.mask
    if not answers:
        return None
    if login and len(answers) == 1:
        lacking = f", with no `{login.token}`" if 200 <= answers[0].status < 400 else ""
        first = {"fault": f"The contract's login failed: {mask.exchange(answers[0])}{lacking}"}
        return [first, *[{"unchecked": "the login failed"}] * (len(examples) - 1)]
    outcomes: list[dict[str, Any]] = []
    for (endpoint, example), answer in zip(examples, answers[-len(examples) :], strict=True):
        if answer.status and answer.response is None:
            outcomes.append({"unchecked": "its answer is too large"})
        elif difference := wrong_answer(endpoint, example, answer.status, answer.response or ""):
            output = f"\nThe app's output:\n{visited.output[-1500:]}" if not 0 < answer.status < 500 else ""
            outcomes.append({"fault": f"{mask.exchange(answer)}, {mask(difference)}{output}"})
        else:
            outcomes.append({"fault": ""})
    return outcomes
