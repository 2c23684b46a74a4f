"""Each role has only its own write rights on the blackboard."""

from contextlib import suppress
from dataclasses import replace

import pytest

from blackboard.errors import Forbidden
from blackboard.model.contracts import Contract
from blackboard.model.jobs import Approval, Decision, Job
from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Inspection, State, Verdict
from knowledge_sources.registry import sources_of
from knowledge_sources.runtime.rights import rights_of
from knowledge_sources.settings import PLANNER, REVIEWER
from knowledge_sources.verification.turns import GATEKEEPER, VALIDATOR

BACK, FRONT = "backend_agent", "frontend_agent"
ASKED = Approval(id="new", job="j", agent=BACK, question="May I?")
EVERYONE = None


def sets(kind, id, **fields):
    return lambda tx: tx.put(tx.get(kind, id).model_copy(update=fields))


WRITES = {
    "move the phase": (lambda tx: setattr(tx.run(), "state", State.DONE), []),
    "move the head": (lambda tx: setattr(tx.run(), "head", "other"), []),
    "change the policy": (lambda tx: setattr(tx.run(), "policy", {"agents": {}}), []),
    "change a task": (sets(Requirement, "T1", description="Easier"), [PLANNER]),
    "widen a task's scope": (sets(Requirement, "T1", extended_scope=["**"]), [PLANNER]),
    "send the task to review": (sets(Requirement, "T1", status=Status.REVIEW), [BACK]),
    "call the task done": (sets(Requirement, "T1", status=Status.DONE), []),
    "submit the attempt": (sets(Attempt, "T1-a1", status=AttemptStatus.SUBMITTED, commit="c"), [BACK]),
    "pass the attempt": (sets(Attempt, "T1-a1", status=AttemptStatus.PASSED), [GATEKEEPER]),
    "judge the epoch": (sets(Epoch, "1", inspections={"x": Inspection()}), [GATEKEEPER, VALIDATOR, REVIEWER]),
    "give the verdict": (lambda tx: tx.put(Verdict(id="1", commit="c", inspection=Inspection())), [GATEKEEPER]),
    "revise the contract": (sets(Contract, "C", version=2), [BACK, PLANNER]),
    "take the contract over": (sets(Contract, "C", owner=FRONT), [PLANNER]),
    "write the back end's memory": (lambda tx: tx.put(Memory(id=BACK)), [BACK]),
    "ask a person": (lambda tx: tx.put(ASKED), EVERYONE),
    "ask with the answer given": (lambda tx: tx.put(ASKED.model_copy(update={"decision": Decision.APPROVED})), []),
    "answer for a person": (sets(Approval, "old", decision=Decision.APPROVED), []),
}


@pytest.mark.parametrize("what", WRITES)
def test_only_these_roles_may(board, what):
    change, expected = WRITES[what]
    start = [
        *(Requirement(id=id, description="Do it") for id in ("T1", "T2")),
        Attempt(id="T1-a1", task="T1", number=1, agent=BACK, epoch=1, base="b"),
        Attempt(id="T2-a1", task="T2", number=1, agent=FRONT, epoch=1, base="b"),
        Epoch(id="1", base="b"),
        Contract(id="C", name="C", owner=BACK, schema={}),
        ASKED.model_copy(update={"id": "old"}),
        board.run(),
    ]
    sources, allowed = sources_of(board.run()), set()
    for name, source in sources.items():
        board.redis.flushall()
        board.write(lambda tx: [tx.put(entity) for entity in start])
        job = Job(id="j", source=name, subject="T1-a1" if name in (BACK, GATEKEEPER) else "T2-a1", queue="")
        with suppress(Forbidden):
            replace(board, agent=name, rights=rights_of(source, job, board)).write(change)
            allowed.add(name)
    assert allowed == set(sources if expected is EVERYONE else expected)
