"""Scheduling, owed failures, blame and rollback, through the real command."""

import pytest

from blackboard.model.contracts import Contract
from blackboard.model.run import Attempt
from controller.demo.scripted_model import call
from tests.kit import CALC, RIGHT, WRONG, task, wait_until, writes

pytestmark = pytest.mark.extended

SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "api/price.py": "def total():\n    return 5\n",
    "ui/page.py": "from api.price import total\n\n\ndef render():\n    return f'{total()} cents'\n",
    "tests/api/test_price.py": "from api.price import total\n\n\ndef test_total():\n    assert total() == 5\n",
    "tests/test_page.py": "from ui.page import render\n\n\ndef test_page():\n    assert render() == '5 cents'\n",
}
NEW_API = {
    "api/price.py": "def total():\n    return {'cents': 5}\n",
    "tests/api/test_price.py": SHOP["tests/api/test_price.py"].replace("== 5", "== {'cents': 5}").replace("t_to", "t_"),
}
NEW_PAGE = {"ui/page.py": SHOP["ui/page.py"].replace("total()}", 'total()["cents"]}')}
PROVIDER = task("API", scope=["api/**", "tests/api/**"], changes_tests=["tests/api/test_price.py"])
CONSUMER = task("UI", "frontend_agent", scope=["ui/**"])
CONTRACT = {
    "id": "C1",
    "owner": "backend_agent",
    "consumers": ["frontend_agent"],
    "schema": {"symbols": [{"module": "api.price", "signature": "def total() -> dict"}]},
}


def test_a_provider_that_breaks_a_later_consumer_lands_and_the_consumer_owes_the_fix(maestro, project):
    agents = {"backend_agent": writes(NEW_API), "frontend_agent": writes({}, NEW_PAGE)}
    ran = maestro.run(project.commit(SHOP), [PROVIDER, CONSUMER | {"dependencies": ["API"]}], agents=agents)
    # The consumer's first attempt changes nothing, and is sent back though the test failed on its epoch's base.
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 2, {"API": 1, "UI": 2}), ran


def test_the_same_with_no_scopes(maestro, project):
    tasks = [task("API", changes_tests=["tests/api/**"]), task("UI", "frontend_agent", dependencies=["API"])]
    ran = maestro.run(
        project.commit(SHOP), tasks, agents={"backend_agent": writes(NEW_API), "frontend_agent": writes(NEW_PAGE)}
    )
    assert (ran.code, ran.json["epochs"]) == (0, 2), ran


def test_both_sides_of_a_contract_work_in_one_epoch(maestro, project):
    agents = {"backend_agent": writes(NEW_API), "frontend_agent": writes(NEW_PAGE)}
    ran = maestro.run(project.commit(SHOP), [PROVIDER, CONSUMER], contracts=[CONTRACT], agents=agents)
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 1, {"API": 1, "UI": 1}), ran
    with maestro.board() as board:
        assert board.get(Contract, "C1").status == "STABLE"


def test_a_rollback_sends_back_only_the_attempt_at_fault_and_keeps_the_other(maestro, project):
    tasks = [
        task("A", scope=["notes/**"], run="test -f notes/a.txt"),
        task("B", "frontend_agent", scope=["calc.py", "junk.txt"], run="python -m pytest -q"),
    ]
    agents = {
        "backend_agent": writes({"notes/a.txt": "a"}),
        "frontend_agent": writes({"calc.py": WRONG, "junk.txt": "j"}, {"calc.py": RIGHT}),
    }
    ran = maestro.run(project.commit(CALC), tasks, agents=agents, policy={"frontend_agent": {"rollback": True}})
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 2, {"A": 1, "B": 2}), ran
    assert project.git("diff", "--name-only", "main", ran.json["branch"]).split() == ["calc.py", "notes/a.txt"]


def test_of_two_attempts_that_each_work_alone_the_later_must_fit_the_earlier(maestro, project):
    limit = "import a, b\n\n\ndef test_sum():\n    assert a.N + b.N <= 3\n"
    project.commit({"a.py": "N = 1\n", "b.py": "N = 1\n", "test_sum.py": limit})
    tasks = [
        task("A", scope=["a.py"], run="grep 2 a.py"),
        task("B", "frontend_agent", scope=["b.py"], keeps_behaviour=True),
    ]
    agents = {
        "backend_agent": writes({"a.py": "N = 2\n"}),
        "frontend_agent": writes({"b.py": "N = 2\n"}, {"b.py": "N = 0\n"}),
    }
    ran = maestro.run(project, tasks, agents=agents)
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 3, {"A": 1, "B": 2}), ran


def test_independent_tasks_wait_for_the_scripted_model_at_once(maestro, project, scripted):
    ids, arrived = ["A", "B", "C", "D", "E"], set()

    def once_all_have_arrived(id):
        def answer(request):
            arrived.add(id)
            wait_until(lambda: len(arrived) == len(ids))
            return call("write_file", path=f"{id}.txt", content=id)

        return answer

    scripted({f"Your task: {id}": [once_all_have_arrived(id), call("finish", summary="ok")] for id in ids})
    tasks = [task(id, scope=[f"{id}.txt"], run=f"test -f {id}.txt") for id in ids]
    ran = maestro.run(project.commit({"README": "x"}), tasks)
    assert (ran.code, ran.json["epochs"]) == (0, 1), ran


def test_a_breaking_version_reopens_a_finished_consumer(maestro, project, scripted):
    old = {"symbols": [{"module": "api.price", "signature": "def total() -> int"}]}
    finish = call("finish", summary="ok")
    model = scripted(
        {
            "Your task: API": [
                call("write_contract", id="C1", definition=CONTRACT["schema"], change="It returns a dict"),
                *(call("write_file", path=path, content=text) for path, text in NEW_API.items()),
                finish,
            ],
            "version 2": [call("write_file", path="ui/page.py", content=NEW_PAGE["ui/page.py"]), finish],
            "Your task: UI": [
                call("write_contract", id="C1", definition={}, change="Mine now"),
                call("write_file", path="ui/style.txt", content="bold"),
                finish,
            ],
        }
    )
    tasks = [CONSUMER, PROVIDER | {"dependencies": ["UI"]}]
    ran = maestro.run(project.commit(SHOP), tasks, contracts=[CONTRACT | {"schema": old}])
    assert (ran.code, ran.attempts) == (0, {"UI": 2, "API": 1}), ran
    assert "write_contract" not in str(model.requests[0]["tools"])  # only an owner has it
    with maestro.board() as board:
        contract = board.get(Contract, "C1")
        assert (contract.version, contract.consumers, contract.status) == (2, {"frontend_agent": 2}, "STABLE")
        assert board.get(Attempt, "UI-a1").uses == {"C1": 1}


def test_a_merge_conflict_goes_back_to_the_later_author_with_both_sides(maestro, project):
    # A bare name covers that name in any folder, which the scheduler does not foresee.
    tasks = [
        task("A", scope=["data/**"], run="grep first data/list.txt"),
        task("B", "frontend_agent", scope=["list.txt", "b/**"], run="grep second data/list.txt"),
    ]
    script = 'echo second >> data/list.txt; mkdir -p b; cp "$MAESTRO_PROMPT_FILE" b/prompt$MAESTRO_ATTEMPT'
    agents = {"backend_agent": writes({"data/list.txt": "start\nfirst\n"})}
    agents["frontend_agent"] = {"command": ["sh", "-c", script]}
    ran = maestro.run(project.commit({"data/list.txt": "start\n"}), tasks, agents=agents, max_retries=0)
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 2, {"A": 1, "B": 2}), ran
    assert project.on(ran.json["branch"], "data/list.txt") == "start\nfirst\nsecond\n"
    assert project.on(ran.json["branch"], "b/prompt1")  # its other files were kept
    theirs, _, yours = project.on(ran.json["branch"], "b/prompt2").partition("conflicts with A")[2].partition("Yours:")
    assert ("+first" in theirs, "+second" in theirs, "+second" in yours) == (True, False, True)


def test_after_a_rollback_an_agent_goes_on_from_its_own_files(maestro, project):
    agents = {"backend_agent": writes({"draft.txt": "d"}, {"final.txt": "f"})}
    ran = maestro.run(project.commit({"README": "x"}), [task(run="test -f final.txt")], agents=agents)
    assert (ran.code, ran.json["epochs"]) == (0, 2), ran
    assert project.git("diff", "--name-only", "main", ran.json["branch"]).split() == ["draft.txt", "final.txt"]
