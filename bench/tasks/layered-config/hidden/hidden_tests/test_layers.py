import os
import subprocess
import sys

import pytest
from conf.resolve import ConfigError, resolve
from conf.sources import Entry, from_env, from_file, from_flags


def conf(*arguments, **variables):
    command = [sys.executable, "-m", "conf", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_sources_do_not_convert(tmp_path):
    (file := tmp_path / "app.toml").write_text('[web.cors]\norigins = ["a"]\n')
    assert from_file(file) == [Entry("web.cors.origins", ["a"], f"file:{file}")]
    assert from_env({"APP_DB__POOL_SIZE": "7", "APPLE": "x"}) == [Entry("db.pool_size", "7", "env:APP_DB__POOL_SIZE")]
    assert from_flags(["db.url=a=b"]) == [Entry("db.url", "a=b", "flag")]


def test_conversion():
    settings = resolve(from_flags(["debug=FALSE", "web.cors.origins= a, ,b ", "web.title=7"]))
    assert [settings[key].value for key in ("debug", "web.cors.origins", "web.title")] == [False, ["a", "b"], "7"]
    assert settings["db.pool_size"] == Entry("db.pool_size", 5, "default")


def test_every_fault_is_listed():
    with pytest.raises(ConfigError) as caught:
        resolve([Entry("db.pool_size", True, "a"), *from_flags(["db.pool_size=3", "debug=1", "port=1"])])
    assert caught.value.problems == ["a: db.pool_size must be int", "flag: debug must be bool", "flag: unknown option port"]


def test_the_layers(tmp_path):
    (file := tmp_path / "app.toml").write_text('debug = true\n[db]\npool_size = 1\n[web]\ntitle = "File"\n')
    ran = conf("--file", file, "--set", "web.title=Flag", "--set", "db.url=x", APP_DB__POOL_SIZE="2", APP_WEB__TITLE="E")
    assert ran.stdout.splitlines() == [
        "db.pool_size = 2 (env:APP_DB__POOL_SIZE)",
        "db.url = *** (flag)",
        f"debug = true (file:{file})",
        "web.cors.origins = [] (default)",
        'web.title = "Flag" (flag)',
    ]


def test_the_command_reports_faults():
    ran = conf("--set", "colour=red", APP_DEBUG="maybe")
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr.splitlines() == ["env:APP_DEBUG: debug must be bool", "flag: unknown option colour"]
