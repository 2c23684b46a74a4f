from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.contract_bench.reporting.estimates import mean, share
from bench.contract_bench.reporting.plots import plot
from bench.contract_bench.reporting.report import SCRIPTED, compare
from bench.contract_bench.results import Counts, Trial, TrialLimits, TrialResult, load_results
from bench.contract_bench.scoring.scorer import Score
from blackboard.errors import UsageError


def result(task, score, ending="done", system="maestro", model="some/model", repeat=1, difficulty="easy", tokens=0):
    limits = TrialLimits(minutes=1, tokens=1)
    named = {"task": task, "system": system, "model": model, "repeat": repeat, "difficulty": difficulty}
    trial = Trial(**named, task_version="1", policy="default", scripted=model == "openai/scripted", limits=limits)
    return TrialResult(run_id=f"{task}{repeat}", trial=trial, ending=ending, score=score, counts=Counts(tokens=tokens))


def test_intervals():
    assert [round(figure, 4) for _, figure in share([1] * 8 + [0] * 2)] == [0.8, 0.4902, 0.9433]
    assert [round(figure, 4) for _, figure in share([0] * 20)] == [0, 0, 0.1611]
    estimate = mean(range(101))  # by the normal approximation, 50 give or take 5.7
    assert (estimate.value, round(estimate.low), round(estimate.high)) == (
        50,
        pytest.approx(44, 0.03),
        pytest.approx(56, 0.03),
    )


def test_measures_weigh_tasks_alike():
    results = [
        *(result("a", Score(), repeat=repeat, tokens=100) for repeat in (1, 2, 3)),
        result("b", Score(tests=["failed"]), tokens=500),
        result("c", Score(lint=["unused"]), difficulty="hard"),
        result("d", Score(), "gave_up", difficulty="hard"),
        result("e", None, "unfinished"),
    ]
    [comparison] = compare(results)
    every, easy, hard = ({name: each.value for name, each in row.measures.items()} for row in comparison.rows)
    shares = ("pass_at_1", "integration_success", "false_done", "unattended_completion")
    assert [every[name] for name in shares] == [0.5, 0.75, 0.25, 0.25]
    assert (easy["tokens"], hard["false_done"], comparison.warnings) == (300, 0, [])


def test_models_are_kept_apart_and_a_script_is_labelled():
    model = "a/<b>&"
    real, scripted = compare(
        [
            result("a", Score(), model=model),
            result("b", Score(), model=model, system="single"),
            result("a", Score(), model="openai/scripted"),
        ]
    )
    assert real.warnings == ["The systems have not all run the same tasks."]
    assert SCRIPTED in scripted.as_markdown() and SCRIPTED not in real.as_markdown()
    assert ElementTree.fromstring(plot(real))[0].text.startswith(model)
    assert SCRIPTED in ElementTree.fromstring(plot(scripted))[0].text


def test_a_result_of_a_later_format_is_refused(tmp_path):
    result("a", Score()).save(tmp_path)
    assert load_results(tmp_path) == [result("a", Score())]
    (file := tmp_path / "a1.json").write_text(file.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(UsageError, match="format 1"):
        load_results(tmp_path)


def test_a_result_that_the_release_stored_opens():
    [stored] = load_results(Path(__file__).with_name("stored"))
    assert (stored.ending, len(stored.score.tests), stored.false_refusal) == ("limit", 3, False)


def test_the_published_results_say_what_the_manual_says():
    results = load_results(Path(__file__).parents[2] / "docs/results/relay")
    assert Counter(each.trial.system for each in results if each.passed) == {"maestro": 8, "single": 8, "groupchat": 8}
    assert len(results) == 24 and not any(each.false_done or each.false_refusal for each in results)
    tokens = Counter()
    for each in results:
        tokens[each.trial.system] += each.counts.tokens
    assert round(tokens["maestro"] / tokens["single"], 2) == 1.87
