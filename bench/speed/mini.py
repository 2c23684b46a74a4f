"""mini-swe-agent at its lightest, with no trajectory file: `python -m bench.speed.mini FOLDER API_BASE`."""

import sys
from importlib import import_module

from controller.demo.scripted_model import MODEL

if __name__ == "__main__":
    folder, api_base = sys.argv[1:]
    model = import_module("minisweagent.models.litellm_model").LitellmModel(
        model_name=MODEL, model_kwargs={"api_base": api_base}, cost_tracking="ignore_errors"
    )
    environment = import_module("minisweagent.environments.local").LocalEnvironment(cwd=folder)
    agent = import_module("minisweagent.agents.default").DefaultAgent(
        model, environment, system_template="You run commands.", instance_template="{{task}}"
    )
    sys.exit(agent.run("Count.")["exit_status"] != "Submitted")
