import pytest

from tests.controller.forge.gitea_server import GiteaRepository, gitea_server
from tests.controller.forge.github_description import fetch_description
from tests.controller.forge.github_stand_in import GitHubStandIn


@pytest.fixture(scope="session")
def gitea_site(shared_home, tmp_path_factory):
    with gitea_server(tmp_path_factory.mktemp("gitea")) as site:
        yield site


@pytest.fixture(scope="session")
def github_description(shared_home):
    return fetch_description(shared_home / "github-description")


@pytest.fixture
def gitea(gitea_site):
    return GiteaRepository(*gitea_site)


@pytest.fixture
def github_stand_in(github_description, tmp_path):
    stand_in = GitHubStandIn(tmp_path / "github", github_description)
    yield stand_in
    stand_in.close()
    assert not stand_in.faults


@pytest.fixture(params=["gitea", "github_stand_in"])
def forge(request, maestro, project):
    """A repository with no files on each forge. It is the project's `origin`, and Maestro has the token of `bot`."""
    forge = request.getfixturevalue(request.param)
    forge.owners_url = forge.url.replace("://", f"://owner:{forge.tokens['owner']}@")
    project.git("remote", "add", "origin", forge.url)
    project.commit({}).git("push", "--quiet", forge.owners_url, "main")
    if isinstance(forge, GiteaRepository):
        forge.wait_for_first_push()
    maestro.env[forge.variable] = forge.tokens["bot"]
    return forge
