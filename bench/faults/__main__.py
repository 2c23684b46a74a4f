"""`python -m bench.faults [--runs N] [--first SEED]`. Exits 1 if any run breaks a promise."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bench.faults.campaign import FaultTrial, campaign

TAKEOVER_SECONDS = 15


def main(runs: Annotated[int, typer.Option(min=1)] = 100, first: int = 0) -> None:
    folder = Path(tempfile.mkdtemp(prefix="faults-"))
    trials = []
    for trial in campaign(folder, range(first, first + runs)):
        trials.append(trial)
        print(_line(trial), flush=True)
    disturbed = trials[1:]
    takeovers = [
        seconds for each in disturbed if each.fault and each.fault.what == "kill worker" for seconds in each.takeovers
    ]
    print(f"\n{sum(not each.problems for each in disturbed)} of {runs} disturbed runs kept every promise.")
    print("Faults by phase:", dict(Counter(each.phase for each in disturbed)))
    print(f"Model calls repeated: {sum(each.repeated_calls for each in disturbed)}")
    if takeovers:
        print(f"Slowest of {len(takeovers)} takeovers from a killed worker: {max(takeovers):.1f} s")
    if late := max(takeovers, default=0) > TAKEOVER_SECONDS:
        print(f"That misses the target of {TAKEOVER_SECONDS} s.")
    if late or any(each.problems for each in trials):
        print(f"The logs and the data are in {folder}.")
        raise typer.Exit(1)
    shutil.rmtree(folder)


def _line(trial: FaultTrial) -> str:
    what = f"seed {trial.seed}: {trial.fault.what} in {trial.phase}" if trial.fault else "undisturbed"
    takeovers = " ".join(f"{seconds:.1f}" for seconds in trial.takeovers) or "none"
    outcome = f"BROKEN: {'; '.join(trial.problems)}" if trial.problems else "ok"
    return f"{what:<38}{trial.seconds:5.0f} s, {trial.repeated_calls} calls repeated, takeovers {takeovers}: {outcome}"


typer.run(main)
