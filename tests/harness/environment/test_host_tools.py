from harness.environment.host_tools import host_tools


def test_the_caches_of_gradle_and_nuget_are_lent_without_the_files_that_hold_tokens(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("GRADLE_USER_HOME", "NUGET_PACKAGES"):
        monkeypatch.delenv(name, raising=False)
    caches = [tmp_path / ".gradle/caches/modules-2", tmp_path / ".nuget/packages"]
    for folder in caches:
        folder.mkdir(parents=True)
    tools = host_tools.__wrapped__()
    assert [folder for folder in tools.folders if folder.is_relative_to(tmp_path)] == caches
    assert (tools.env["GRADLE_RO_DEP_CACHE"], tools.env["NUGET_PACKAGES"]) == (str(caches[0].parent), str(caches[1]))
