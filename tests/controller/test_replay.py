"""A replay comes out the same though a budget, a person or a provider shaped the run. The model is scripted."""

import pytest

from tests.kit import FINISH, NO_TOOLS, task, writes

pytestmark = pytest.mark.extended

ONE = "test -s one.txt"


@pytest.mark.parametrize(("decision", "code"), [("approve", 0), ("reject", 1)])
def test_an_outside_agent_ran_out_of_time_and_a_person_ruled_on_more(maestro, project, decision, code):
    script = "echo 1 > one.txt; test $MAESTRO_ATTEMPT = 2 || sleep 600"
    options = {
        "agents": {"backend_agent": {"command": ["sh", "-c", script]}},
        "policy": {"backend_agent": {"budget": {"max_wall_time_minutes": 0.1}}},
    }
    ran = maestro.run(project.commit({"README": "x"}), [task(run=ONE)], qa_gates=NO_TOOLS, **options)
    assert ran.code == 4 and maestro(decision, ran.json["approvals"][0]["id"]).code == 0, ran
    assert maestro("resume").code == code
    assert (again := maestro("replay")).code == 0, again


def test_the_critic_could_not_be_reached_and_a_person_ruled_instead(maestro, project, scripted):
    scripted({"no such opening": [FINISH]})
    agents = {"backend_agent": writes({"one.txt": "1"}), "critic_agent": {}}
    tasks = [task(run=ONE, scope=["docs/"], extended_scope=["one.txt"])]
    ran = maestro.run(project.commit({"README": "x"}), tasks, agents=agents, qa_gates=NO_TOOLS)
    assert ran.code == 4 and maestro("approve", ran.json["approvals"][0]["id"]).code == 0, ran
    assert maestro("resume").code == 0
    assert (again := maestro("replay")).code == 0, again
