"""What `tests/preloaded.py` imports once, before it forks."""

import gc
import pkgutil
from importlib import import_module

_RUN_BY_PATH = ("__main__", "python_probe", "run_examples")

for package in ("blackboard", "harness", "gates", "knowledge_sources", "controller"):
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        if not module.name.endswith(_RUN_BY_PATH):
            import_module(module.name)
gc.freeze()
