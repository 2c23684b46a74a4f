import subprocess
import zlib

import pytest
from sensors.frames import encode
from sensors.logger import Logger
from sensors.reading import Reading


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "summary"
    subprocess.run(["go", "build", "-buildvcs=false", "-o", program, "."], cwd="summary", check=True)
    return lambda log: subprocess.check_output([program], input=log, timeout=60).decode().splitlines()


def test_the_layout():
    body = bytes.fromhex("02 00000102 ffffffff c3a9")
    assert encode(Reading("é", 258, -0.0009)) == b"\xa5\x5a" + body + zlib.crc32(body).to_bytes(4, "big")


@pytest.mark.parametrize("reading", [("", 1, 1), ("é" * 128, 1, 1), ("a", -1, 1), ("a", 2**32, 1), ("a", 1, 3e6)])
def test_what_does_not_fit(reading, tmp_path):
    logger = Logger(tmp_path / "log")
    (tmp_path / "log").touch()
    with pytest.raises(ValueError):
        logger.record("fine", 1, 1)
        logger.record(*reading)
        logger.flush()
    assert (tmp_path / "log").read_bytes() == b""


def test_from_logger_to_summary(summary, tmp_path):
    logger = Logger(tmp_path / "log")
    for reading in [("roof", 2**31 + 5, 1.001), ("cellar", 9, -0.25), ("roof", 7, 30), ("cellar", 9, -1.5)]:
        logger.record(*reading)
        logger.flush()
    assert summary((tmp_path / "log").read_bytes()) == [
        "cellar count=2 min=-1.500 max=-0.250 last=-1.500",
        "roof count=2 min=1.001 max=30.000 last=1.001",
        "skipped=0",
    ]


def test_damage_costs_only_its_own_frames(summary):
    name = "n" * 255
    whole, other = encode(Reading(name, 1, 2)), encode(Reading("b", 1, 2))
    log = other[:-1] + bytes([other[-1] ^ 1]) + b"\xa5\x5a\x20" + whole + other[:9]
    assert summary(log) == [f"{name} count=1 min=2.000 max=2.000 last=2.000", "skipped=28"]


def test_an_empty_log(summary):
    assert summary(b"") == ["skipped=0"]
