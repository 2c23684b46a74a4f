"""`init`, `doctor`, `config` and the JSON Schemas."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from blackboard.documents import read_document
from blackboard.errors import UsageError
from controller.config import load_policy, load_settings
from controller.demo.scripted_model import HttpError
from controller.setup.schemas import DOCUMENTS, schema_of
from tests.kit import CALC, needs

CONFIG = """\
# Réglages
model: "ollama_chat/smol:1.7b"   # the default
agents:
  backend_agent: {model: openai/a}

qa_gates:
  # the quick ones
  lint: true                     # ruff
  required:
    - lint
  secretscan_per_extension_thresholds: null
"""


def test_init_fits_the_repository_and_overwrites_nothing(project, cli):
    files = {"web/package.json": "{}", "app/migrations/0001.py": "", ".github/workflows/ci.yml": ""}
    root = project.commit(CALC | files).root
    cli("init", "--repo", root / "web", "--model", "ollama_chat/a: b")
    config = root / ".maestro" / "config.yaml"
    assert "python in the root" in config.read_text() and 'node in "web"' in config.read_text()
    assert load_settings(root, None).model == "ollama_chat/a: b"
    gated = [gate.action_pattern for gate in load_policy(root, None).of("test_agent").human_gate]
    assert gated == ["MODIFY .github/workflows/**", "MODIFY app/migrations/**"]
    cli("policy", "check", "--repo", root, "--agent", "backend_agent", "write", "app/migrations/0002.py", code=4)
    for name in ("config", "policy"):
        Draft202012Validator(schema_of(name)).validate(yaml.safe_load(config.with_stem(name).read_text()))

    config.write_text("# mine\n")
    assert "Kept" in cli("init", "--repo", root) and config.read_text() == "# mine\n"


def test_init_works_before_the_first_commit(project, cli):
    cli("init", "--repo", project.root)
    assert load_settings(project.root, None).qa_gates.required == []
    assert load_policy(project.root, None).of("backend_agent").human_gate == []


def test_init_writes_the_environment_that_doctor_shows(project, cli, maestro):
    compose = "services: {db: {image: 'postgres:16', environment: {POSTGRES_USER: shop}}, mail: {image: mailpit}}"
    root = project.commit(
        CALC | {"compose.yml": compose, ".env.example": 'DEBUG=true\nSIGN=é"😀\n', ".python-version": "3.9"}
    ).root
    ran = maestro("doctor", "--repo", root, "--offline", "--model", "ollama_chat/a")
    for line in (
        "python 3.9 (.python-version)",
        "postgresql 16, port 5432, user shop (compose.yml)",
        "DEBUG=true (.env",
    ):
        assert line in ran.out, ran
    assert "have not been tried" in ran.out and "Ready" not in ran.out
    cli("init", "--repo", root)
    settings = load_settings(root, None)
    assert (settings.tools, settings.env) == (["python=3.9"], {"DEBUG": "true", "SIGN": 'é"😀'})
    assert [(each.name, each.version, each.user) for each in settings.services] == [("postgresql", "16", "shop")]


def test_init_says_what_it_cannot_write(project, maestro):
    ran = maestro("init", "--repo", project.commit({".maestro": "a file"}).root)
    assert ran.code == 2 and "Cannot write" in ran.err and "resume" not in ran.err, ran


def test_doctor_says_ready_only_if_tests_ran(project, maestro):
    project.commit(CALC)
    ran = maestro("doctor", "--repo", project.root, "--tests")
    assert ran.code == 0 and "1 passed, 1 failed" in ran.out and "Ready" in ran.out, ran
    project.write({"calc.py": "import absent\n"})
    ran = maestro("doctor", "--repo", project.root, "--tests")
    assert ran.code == 1 and "absent" in ran.out and "Ready" not in ran.out, ran


def test_with_downloads_forbidden_the_message_names_what_to_install(project, maestro):
    maestro.env["MAESTRO_NO_DOWNLOAD"] = "1"
    ran = maestro("doctor", "--repo", project.commit({"package.json": "{}", ".nvmrc": "10"}).root, "--tests")
    assert ran.code == 1 and "nodejs=10 is not on PATH" in ran.out and "asked for by .nvmrc" in ran.out, ran


@needs("npm")
@pytest.mark.parametrize(("manifest", "status"), [("{}", "warning"), ('{"devDependencies": {"eslint": "9"}}', "ok")])
def test_doctor_does_not_miss_what_a_run_will_install(maestro, project, manifest, status):
    project.commit({"package.json": manifest, "eslint.config.js": ""})
    checks = maestro("doctor", "--repo", project.root, "--json", "--offline").json["checks"]
    assert [check["status"] for check in checks if check["name"] == "toolchain"] == [status]


@pytest.mark.private_redis
def test_doctor_gives_the_fix_for_each_fault(maestro, project, scripted, tmp_path):
    def doctor(*flags):
        ran = maestro("doctor", "--repo", project.root, "--json", *flags)
        return ran.code, {check["name"]: (check["status"], check["detail"]) for check in ran.json["checks"]}

    maestro.env["DOCKER_HOST"] = f"unix://{tmp_path}/no-docker.sock"
    code, checks = doctor("--redis-url", f"unix://{tmp_path}/no-redis.sock", "--sandbox", "docker")
    assert code == 1
    for name, fix in {
        "repository": "Commit",
        "redis": "--redis-url",
        "sandbox": "Docker",
        "model": "config set",
    }.items():
        assert checks[name][0] == "failed" and fix in checks[name][1], checks

    project.commit(CALC | {".maestro/config.yaml": "agents: {review_agent: {model: openai/locked}}"})
    scripted(lambda request: HttpError(401, "no") if request["model"] == "locked" else {"content": "OK"})
    ran = maestro("doctor", "--repo", project.root)
    statuses = [line.split()[0] for line in ran.out.split("\n\n")[0].splitlines()]
    assert ran.code == 1 and statuses == ["ok"] * 5 + ["warning", "failed"], ran  # One model calls no tool.
    assert "refused the key" in ran.out
    assert doctor("--offline")[0] == 0


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_config_set_changes_one_value_and_nothing_else(cli, tmp_path, start, newline):
    def saved(text):
        return (start + text.replace("\n", newline)).encode()

    file = tmp_path / "config.yaml"
    file.write_bytes(saved(CONFIG))
    cli("config", "set", "qa_gates.lint", "false", "--config", file)
    assert file.read_bytes() == saved(CONFIG.replace("lint: true ", "lint: false"))
    assert cli("config", "get", "qa_gates.lint", "--config", file) == "false\n"


@pytest.mark.parametrize(
    "before",
    [
        None,
        "# a note",
        "# a note\nqa_gates:\n",
        "---\n# a note\n",
        "# a note\n---\nworkers: 2",
        "# a note\nworkers: 2\n",
    ],
)
@pytest.mark.parametrize(
    ("key", "written", "read"),
    [
        ("qa_gates.required", "[lint, secretscan]", ["lint", "secretscan"]),
        ("agents.docs_agent.instructions", "Mind: tabs # always\nand é", "Mind: tabs # always\nand é"),
        ("model", "007", "007"),
        ("max_cost", "2.5", 2.5),
        ("max_cost", "null", None),
    ],
)
def test_config_get_reads_what_config_set_wrote(cli, tmp_path, before, key, written, read):
    file = tmp_path / "config.yaml"
    if before:
        file.write_text(before)
    cli("config", "set", key, written, "--config", file)
    assert cli("config", "get", key, "--config", file, "--json") == read
    assert file.read_text().count("# a note") == bool(before)


@pytest.mark.parametrize(
    ("text", "key", "value", "cause"),
    [
        (CONFIG, "qa_gates.lnit", "false", "Did you mean 'lint'?"),
        (CONFIG, "qa_gates.lint", "perhaps", "qa_gates.lint: Input should be a valid boolean"),
        (CONFIG, "workers", "-1", "greater than or equal to 1"),
        (CONFIG, "sandbox", "jail", "There is no sandbox"),
        (CONFIG, "setup", "[a", "not a valid value"),
        (CONFIG, "model.name", "x", "model: Input should be a valid string"),
        ("model: a\n\tworkers: 1\n", "model", "b", "config.yaml:2"),
        ("agents: {a: &same {model: x}, b: *same}\n", "agents.a.model", "y", "alias"),
    ],
)
def test_config_set_refuses_what_is_wrong_and_keeps_the_file(cli, tmp_path, text, key, value, cause):
    file = tmp_path / "config.yaml"
    file.write_text(text)
    assert cause in cli("config", "set", key, value, "--config", file, code=2)
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("name", "text", "valid"),
    [
        ("config", CONFIG, True),
        ("config", "qa_gates:\nagents: {a: }", True),
        ("config", "qa_gates: {lnit: true}", False),
        ("config", "workers: 0", False),
        ("policy", "agents: {a: {human_gate: [{action_pattern: MODIFY x}], budget: }}", True),
        ("policy", "agents: {a: {filesystem: {allow: src}}}", False),
        ("plan", "requirements: [{id: 1, description: a, acceptance_criteria: [Works, {run: make}]}]", True),
        ("plan", "contracts: [{id: C, owner: a, schema: {symbols: []}}]", True),
        ("plan", "requirements: [{id: R, description: a, children: [{id: T}]}]", False),
    ],
)
def test_a_schema_and_the_reader_agree(cli, tmp_path, name, text, valid):
    cli("config", "schemas", tmp_path)
    schema = json.loads((tmp_path / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    assert Draft202012Validator(schema).is_valid(yaml.safe_load(text)) == valid
    (file := tmp_path / "file.yaml").write_text(text)
    if valid:
        read_document(file, DOCUMENTS[name])
    else:
        with pytest.raises(UsageError):
            read_document(file, DOCUMENTS[name])
