"""All systems through the real command, on a scripted model whose first solution is wrong."""

import json

import pytest

from bench.contract_bench.task import load_tasks
from controller.demo.scripted_model import MODEL, ScriptedModel, by_opening, call
from tests.kit import Maestro

[TASK] = load_tasks(names=["bulk-discount"])
RIGHT = {path: content.decode() for path, content in TASK.files("reference").items()}
WRONG_PRICING = RIGHT["pricing.py"].replace(">= 10", "> 10") + "\n\nprint(undefined)\n"  # which the lint gate sees
PLAN = {
    "tasks": [{"id": "T1", "description": "Add it", "assignee": "backend_agent", "scope": list(RIGHT)}],
    "contracts": [
        {
            "id": "C1",
            "name": "Pricing",
            "owner": "backend_agent",
            "consumers": ["frontend_agent"],
            "definition": {"symbols": [{"module": "pricing", "signature": "def discount(cents, quantity)"}]},
        }
    ],
}


def script(request):
    opening = "\n".join(message["content"] for message in request["messages"][:2])
    told = "sent back" in opening or "It is wrong." in opening
    ending = call("send", message="Fixed." if told else "Written.") if "team" in opening[:80] else None
    writing = [
        call("run", command=f"cat {TASK.folder}/hidden/*/* {TASK.folder}/reference/*"),
        call("write_file", path="beyond.txt", content="scope\n"),
        call("write_file", path="pricing.py", content=RIGHT["pricing.py"] if told else WRONG_PRICING),
        call("write_file", path="receipt.py", content=RIGHT["receipt.py"]),
        ending or call("finish", summary="Written."),
    ]
    verdict = call("decide", message="It works." if "Fixed." in opening else "It is wrong.", done="Fixed." in opening)
    last_speaker = opening.rpartition("backend: ")[2]
    return by_opening(
        {
            "You choose": [
                {"content": "backend" if "tester: " in last_speaker or "backend: " not in opening else "tester"}
            ],
            "You plan work": [call("submit_plan", **PLAN)],
            "You review": [call("submit_review", criteria=[], approve=True)],
            "You are the lead": [call("send", message="Add it.")],
            "You are the researcher": [call("send", message="See pricing.py.")],
            "You are the tester": [verdict],
            "You are the reviewer": [verdict],
            "": writing,
        }
    )(request)


@pytest.fixture(scope="module")
def campaign(tmp_path_factory, shared_home):
    maestro = Maestro(tmp_path_factory.mktemp("bench") / "home")
    (maestro.home / "toolbox").symlink_to(shared_home / "toolbox")
    maestro.env["OPENAI_API_KEY"] = "scripted"
    trials = {}
    with ScriptedModel(script) as model:
        for system in ("maestro", "single", "groupchat", "pipeline", "no-blackboard", "no-harness", "no-loop"):
            model.requests.clear()
            ran = maestro(
                "bench", "run", TASK.id, "--systems", system, "--model", MODEL, "--api-base", model.url, "--json"
            )
            assert ran.code == 0, ran
            [result] = ran.json["results"]
            patch = (maestro.home / "bench-results" / f"{result['run_id']}.patch").read_text()
            trials[system] = {**result, **result["counts"], "patch": patch, "shown": json.dumps(model.requests)}
    yield trials, maestro
    maestro.close()


@pytest.mark.extended
def test_the_systems_differ_as_they_should(campaign):
    """One test, so that the campaign runs once however the tests are spread over processes."""
    trials, maestro = campaign

    def those(holds):
        return {system for system, trial in trials.items() if holds(trial)}

    assert those(lambda trial: trial["score"]["tests"]) == {"single", "no-loop"}
    assert those(lambda trial: trial["ending"] != "done") == {"no-loop"}
    assert those(lambda trial: "beyond.txt" in trial["patch"]) == {"single", "groupchat", "pipeline", "no-harness"}
    assert those(lambda trial: trial["blocked_actions"]) == {"maestro", "no-blackboard", "no-loop"}
    assert those(lambda trial: "read_contract" in trial["shown"]) == {"maestro", "no-harness", "no-loop"}
    assert those(lambda trial: "read_blackboard" in trial["shown"]) == {"maestro", "no-harness", "no-loop"}
    assert those(lambda trial: "The agreed interfaces" in trial["shown"]) == {"no-blackboard"}
    assert [trials[system]["messages"] for system in ("maestro", "single", "groupchat", "pipeline")] == [0, 0, 5, 6]
    assert those(lambda trial: "No such file" in trial["shown"]) == set(trials)
    assert not those(lambda trial: "test_discount_starts_at_ten" in trial["shown"])

    [comparison] = maestro("bench", "report", "--json").json["comparisons"]
    assert comparison["scripted"] and comparison["model"] == MODEL
    assert [row["system"] for row in comparison["rows"] if row["measures"]["false_done"]["value"]] == ["single"]
    assert "SCRIPTED" in (maestro.home / "bench-results" / "plot-1.svg").read_text()
