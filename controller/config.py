"""Reads settings and policy from the user's side: flags beat MAESTRO_* variables, which beat the config file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from blackboard.documents import faults, read_document
from blackboard.errors import UsageError, suggestion
from blackboard.model.run import Run
from gates.checks.secrets.baseline import BASELINE_FILE, Baseline
from gates.core.settings import GateSettings
from harness.policy.settings import Policy
from harness.sandbox.registry import SANDBOXES
from knowledge_sources.settings import Settings

FOLDER = ".maestro"
_ENVIRONMENT = ("tools", "services", "env", "install", "setup", "setup_hosts", "setup_env", "setup_timeout", "qa_gates")
_OLD_DEFAULT_TIMEOUT = 60


class _Variables(BaseSettings, Settings):  # type: ignore[misc]
    pass


def load_settings(repo: Path, file: Path | None, **flags: Any) -> Settings:
    """Read the settings and the secret scan's baseline.

    The baseline is read here so that no agent can add to it; a missing one is empty.
    """
    settings = read_settings(repo, file, **flags)
    settings.qa_gates.config_file = str(file.absolute()) if file else ""
    baseline = _if_present(repo / BASELINE_FILE)
    if baseline and settings.qa_gates.secretscan_baseline_enabled:
        settings.qa_gates.secretscan_accepted += [
            each.fingerprint for each in read_document(baseline, Baseline).findings
        ]
    return settings


def read_settings(repo: Path, file: Path | None, **flags: Any) -> Settings:
    file = file or _if_present(repo / FOLDER / "config.yaml")
    settings = read_document(file, Settings) if file else Settings()
    given = {name: value for name, value in flags.items() if value is not None}
    with _flags_checked():
        source = EnvSettingsSource(_Variables, env_prefix="MAESTRO_", env_nested_delimiter="__", env_ignore_empty=True)
        settings = Settings.model_validate(_merged(_merged(settings.model_dump(), source()), given))
    if settings.sandbox not in SANDBOXES:
        raise UsageError(f"There is no sandbox {settings.sandbox!r}. {suggestion(settings.sandbox, SANDBOXES)}")
    _check_gate_names(settings.qa_gates)
    return settings


def changes_on_resume(run: Run, **flags: Any) -> dict[str, Any]:
    """The settings that change on resume: these flags, the time limits, `app`, and prices that a cap lacks."""
    given = {name: value for name, value in flags.items() if value is not None}
    with _flags_checked():
        settings = Settings.model_validate(run.settings | given)
    if settings.max_cost is not None:
        settings.prices = read_settings(Path(run.repo), None).prices | settings.prices
    _read_time_limits_again(settings.qa_gates, Path(run.repo))
    changed = {*given, "prices", "qa_gates"}
    file = _if_present(Path(settings.qa_gates.config_file)) if settings.qa_gates.config_file else None
    if file or settings.qa_gates.config_file == "":
        settings.app = read_settings(Path(run.repo), file).app
        changed.add("app")
    if not run.prepared:  # it stopped while it was being set up, and the fix for that lies in the config
        now = load_settings(Path(run.repo), file)
        if file or settings.qa_gates.config_file == "":
            settings = settings.model_copy(update={name: getattr(now, name) for name in _ENVIRONMENT})
            changed |= set(_ENVIRONMENT)
    return settings.model_dump(mode="json", include=changed)


def _read_time_limits_again(gates: GateSettings, repo: Path) -> None:
    """Read the time limits from the run's config file, or from the repository's own if that one has gone."""
    file = _if_present(Path(gates.config_file)) if gates.config_file else None
    now = read_settings(repo, file).qa_gates
    if gates.config_file == "" or file:
        gates.timeout = now.timeout
        gates.timeouts = now.timeouts
        return
    # Version 0.1.0 did not store the file, and stored its default as though the user had set it.
    if gates.config_file is None and gates.timeout == _OLD_DEFAULT_TIMEOUT:
        gates.timeout = None
    gates.timeout = now.timeout or gates.timeout
    gates.timeouts |= now.timeouts


def check_gates(names: Iterable[str], where: str) -> None:
    from gates.pipeline import every_gate

    known = [gate.name for gate in every_gate()]
    for name in names:
        if name not in known:
            raise UsageError(f"{where}: there is no gate {name!r}. {suggestion(name, known)}")


def _check_gate_names(gates: GateSettings) -> None:
    """Refuse unknown gate names. A misspelt one would silently leave a required gate optional."""
    for key in ("required", "disabled", "timeouts", "commands"):
        if names := getattr(gates, key):
            check_gates(names, f"qa_gates.{key}")


def load_policy(repo: Path, file: Path | None) -> Policy:
    if file:  # an empty one would allow everything, which is not what naming a policy is for
        return read_document(file, Policy, may_be_empty=False)
    own = _if_present(repo / FOLDER / "policy.yaml")
    return read_document(own, Policy) if own else Policy()


@contextmanager
def _flags_checked() -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise UsageError(f"A MAESTRO_ variable is wrong: {error}. Write lists and blocks as JSON.") from error
    except ValidationError as error:
        raise UsageError(f"A flag or MAESTRO_ variable is wrong: {next(faults(error))[1]}") from error


def _if_present(path: Path) -> Path | None:
    return path if path.exists() else None


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)}
    return under | over | {key: _merged(under[key], over[key]) for key in both}
