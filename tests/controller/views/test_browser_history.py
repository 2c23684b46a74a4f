"""A run's past in headless Chromium, on the run in story.py. The model is scripted."""

from playwright.sync_api import expect

from blackboard.model.run import Run, State
from blackboard.store.board import Blackboard, create_run
from controller.runs.rollback import rewind
from tests.controller.views.test_browser import open_tab
from tests.kit import needs

pytestmark = needs("chromium")


def test_every_view_of_an_earlier_epoch(story, dashboard, page):
    page.goto(dashboard().address)
    changes = open_tab(page, "Changes")
    page.get_by_label("Which changes").select_option("C-a1")
    expect(changes).to_contain_text("from C")
    page.get_by_label("Epoch").select_option("1")
    expect(page.get_by_label("Which changes").locator(":checked")).to_have_text("What epoch 1 merged (rolled back)")
    expect(changes).to_contain_text("return n + 2")
    expect(changes).not_to_contain_text("from C")
    expect(page.get_by_label("Which changes")).to_contain_text("Attempt A-a1, kept")

    gates = open_tab(page, "Gates")
    expect(gates.locator("summary", has_text="Attempt A-a1")).to_contain_text("Passed")
    expect(gates).to_contain_text("It passed in epoch 1, which was rolled back")
    expect(open_tab(page, "Spending")).to_contain_text("backend_agent")

    log = open_tab(page, "Log")
    page.get_by_label("Problems only").check()
    expect(log.locator(".entry code")).to_have_text(["ROLLBACK", "VALIDATION"])
    page.get_by_role("combobox", name="Task").select_option("B")
    page.get_by_label("Search the log").press_sequentially("assert 6")
    expect(log.locator(".entry code")).to_have_text(["VALIDATION"])
    open_tab(page, "Log")
    expect(page.get_by_label("Search the log")).to_have_value("")
    expect(page.get_by_label("Problems only")).not_to_be_checked()

    page.get_by_role("link", name="Back to the latest").click()
    for failed in (".band >> text=Epoch 1, rolled back", ".bar.bad[title^='epoch 1']"):
        open_tab(page, "Timeline").locator(failed).click()
        opened = page.locator(".card > div > details[open]")
        expect(opened.locator("> summary")).to_contain_text("Epoch 1, merged")
    expect(opened.locator(".finding")).to_contain_text("assert 6 == 8")
    expect(opened).not_to_contain_text("test session starts")
    opened.get_by_text("The rest of the output").click()
    expect(opened).to_contain_text("test session starts")

    contracts = open_tab(page, "Contracts")
    expect(contracts.locator("summary", has_text="Takes an order")).to_contain_text("Breaking")
    expect(contracts.locator("details", has_text="Rolled back").locator(".line.added")).to_contain_text("twice")

    rewind(story, None)
    expect(open_tab(page, "Overview")).to_contain_text("4 epochs, 2 rollbacks, 1 rollback by hand")
    expect(page.locator(".band").last).to_have_text("Epoch 4, undone by hand")


def test_the_list_of_runs_is_searched_and_fits_a_phone(maestro, redis, dashboard, page):
    for number in range(33):
        opening = "## Summary\n\n" if number % 2 else "Fix the bug. "
        text = f"{opening}See https://shop.test/{'orders' * 15}/{number}"
        text = text if number == 32 else f"{opening}Order {number} has the wrong total."
        run = Run(id=f"r{number}", requirement=text, repo="/blog" if number < 3 else "/shop", base="b", head="b")
        run.state = State.FAIL if number % 2 else State.DONE
        run.ended = run.created
        Blackboard(redis, run.id).write(lambda tx, run=run: create_run(tx, run))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{dashboard().address}#/runs")
    titles = page.locator("td a")
    expect(titles).to_have_count(33)
    assert len(set(titles.all_inner_texts())) == 33 and "Summary" not in str(titles.all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.get_by_label("Search the runs").press_sequentially("order 17")
    expect(titles).to_have_text(["Order 17 has the wrong total."])
    page.get_by_label("Search the runs").clear()
    page.get_by_label("Repository").select_option("/blog")
    expect(titles).to_have_count(3)
    page.get_by_label("State").select_option("failed")
    expect(titles).to_have_text(["Order 1 has the wrong total."])
