"""Telling, continuing, updating and opening a pull request from the dashboard, in headless Chromium."""

from playwright.sync_api import expect

from tests.controller.forge.conftest import github_description, github_stand_in  # noqa: F401
from tests.controller.steering.test_continue import by_prompt
from tests.kit import NO_TOOLS, needs, task, wait_until

pytestmark = needs("chromium", "npm")


def test_a_run_is_told_continued_updated_and_followed(maestro, project, dashboard, page, github_stand_in):  # noqa: F811
    forge = github_stand_in
    owners_url = forge.url.replace("://", f"://owner:{forge.tokens['owner']}@")
    project.commit({"README": "x"}).git("remote", "add", "origin", forge.url)
    maestro.env[forge.variable] = forge.tokens["bot"]
    agents = by_prompt(THIRD={"three.txt": "3"}, SECOND={"two.txt": "2"}, T1={"one.txt": "1"})
    flags = maestro.flags(project, [task()], agents=agents, qa_gates=NO_TOOLS)
    branch = maestro("run", "--plan-only", *flags).json["branch"]
    page.goto(dashboard().address)

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.get_by_label("An instruction").fill("Write the SECOND <b>file</b>")
    press("Tell")
    expect(page.locator("li", has_text="Write the SECOND <b>file</b>")).to_be_visible()
    press("Resume")
    page.get_by_label("What more to do").fill("Write the THIRD")
    press("Continue")
    expect(page.get_by_text("2 of 2")).to_be_visible()
    expect(page.locator(".state")).to_have_text("Done")
    project.commit({"main.txt": "moved"}).git("push", "--quiet", owners_url, "main")
    press("Update the branch")
    expect(page.get_by_text("3 of 3")).to_be_visible()
    page.get_by_label("Follow it").check()
    page.reload()  # which draws the page again, as any update does
    expect(page.get_by_label("Follow it")).to_be_checked()
    press("Push and open a pull request")
    try:
        expect(page.get_by_role("link", name="Pull request 1")).to_have_attribute("href", f"{forge.url}/pull/1")
        expect(page.get_by_text("It is being followed.")).to_be_visible()
        assert project.git("ls-tree", "--name-only", branch).split() == ["README", "main.txt", "three.txt", "two.txt"]
    finally:
        forge.merge(1)  # which ends the follower
    wait_until(lambda: "is merged" in maestro.events("FOLLOW")[-1].note)
