from blackboard.model.run import Run
from controller.views.evidence import not_checked


def test_every_gate_that_the_config_turns_off_is_named():
    gates = {"lint": False, "lock_files": False, "sast_scan": False, "disabled": ["licences"]}
    run = Run.model_construct(settings={"qa_gates": gates}, head="a", base="a")
    assert not_checked(run, None) == ["Turned off in the config: lint, lock_files, licences."]
