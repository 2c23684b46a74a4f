import pytest

from bench.contract_bench.results import Trial, TrialLimits, load_results
from bench.contract_bench.systems import POLICIES, policy_for
from controller.demo.scripted_model import call
from harness.policy.validator import Validator
from knowledge_sources.settings import Settings

pytestmark = pytest.mark.extended


def test_the_cap_stops_a_campaign_and_a_higher_one_goes_on(maestro):
    (config := maestro.home / "prices.yaml").write_text("prices: {openai/scripted: {input: 0, output: 10000}}")
    command = ["bench", "run", "user-record", "out-of-stock", "--scripted", "--systems", "single", "--config", config]
    folder = maestro.home / "bench-results"

    stopped = maestro(*command, "--max-cost", "4.7")
    assert stopped.code == 4 and "higher --max-cost" in stopped.err, stopped
    [first] = [result for result in load_results(folder) if result.score]
    assert first.passed and 0 < sum(result.counts.cost_usd for result in load_results(folder)) <= 4.7

    resumed = maestro(*command, "--max-cost", "20", "--json")
    assert [result["ending"] for result in resumed.json["results"]] == ["done", "done"], resumed
    assert resumed.json["results"][0]["run_id"] == first.run_id


def test_a_trial_ends_at_its_limit_and_is_scored(maestro, scripted):
    scripted(lambda request: call("write_file", path="n.txt", content=str(len(request["messages"]))))
    ran = maestro("bench", "run", "user-record", "--systems", "single", "--tokens", "6000", "--json")
    [result] = ran.json["results"]
    assert result["ending"] == "limit" and result["counts"]["budget_overruns"] == 1, ran
    assert result["score"]["tests"] and result["counts"]["tokens"] <= 6000


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "--scripted", "--systems", "singel"], "single"),
        (["run", "easy"], "--model"),
        (["run", "user-record", "--scripted", "--sandbox", "none"], "hidden tests"),
        (["verify", "jwt-logon"], "jwt-login"),
        (["report"], "no finished trials"),
        (["mine", "nowhere", "--suite", "s"], "no git repository"),
    ],
)
def test_bad_input(maestro, arguments, said):
    ran = maestro("bench", *arguments)
    assert ran.code == 2 and said in ran.err, ran


def test_the_policies_go_from_strict_to_loose():
    def effects(policy):
        fields = dict.fromkeys(("task", "task_version", "difficulty", "model"), "")
        trial = Trial(
            **fields, system="maestro", policy=policy, scripted=True, limits=TrialLimits(minutes=1, tokens=1), repeat=1
        )
        validator = Validator(policy_for(trial, Settings()).of("backend_agent"), ["**"])
        return [validator.on_command(command).effect for command in ("pytest -q", "node a.js", "curl localhost")]

    assert [effects(policy).count("allowed") for policy in POLICIES] == [1, 2, 3]
