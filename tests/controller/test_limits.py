"""Input past a stated limit is refused by a command that has little memory and processor time."""

import pytest

from tests.kit import CALC, MAESTRO

CAPPED = ("sh", "-c", 'ulimit -d 500000 && ulimit -t 20 && exec "$0" "$@"', MAESTRO)
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def huge(file):
    with file.open("wb") as opened:
        opened.truncate(2**32)  # sparse


@pytest.mark.parametrize("flag", ["--plan", "--config", "--policy"])
@pytest.mark.parametrize(
    ("write", "message"),
    [
        (huge, "longer than the limit of 8,388,608"),
        (lambda file: file.write_text("[\n" * 1_000_000), "limit of 64 levels"),
        (lambda file: file.write_text(BOMB), "limit of 1,000,000 values"),
    ],
    ids=["size", "nesting", "aliases"],
)
def test_a_document(maestro, project, tmp_path, flag, write, message):
    write(file := tmp_path / "given.yaml")
    flags = [flag, file, "--repo", project.commit(CALC).root, "--model", "openai/x"]
    ran = maestro.finish(maestro.start("run", "Do it", *flags, program=CAPPED))
    assert ran.code == 2 and "given.yaml" in ran.err and message in ran.err, ran


def test_a_requirement(maestro, project, tmp_path):
    huge(file := tmp_path / "requirement.md")
    flags = ["--file", file, "--repo", project.commit(CALC).root, "--model", "openai/x"]
    ran = maestro.finish(maestro.start("run", *flags, program=CAPPED))
    assert ran.code == 2 and "longer than the limit of 200,000" in ran.err, ran
