"""The demo with a browser, and its screenshots in the report and the dashboard. The model is scripted."""

import pytest
from playwright.sync_api import expect

from tests.kit import needs

pytestmark = [needs("chromium"), pytest.mark.private_redis]


def test_the_page_that_reads_a_wrong_field_is_sent_back_alone_and_its_fix_is_shown(maestro, dashboard, page, tmp_path):
    ran = maestro("demo", "--dir", tmp_path / "shop", "--json")
    assert (ran.code, ran.attempts, ran.json["unproven"]) == (0, {"T1": 1, "T2": 2}, []), ran
    assert "browse: goto /orders/A1; see Total: $26.91" in ran.json["proof"]
    assert "Total: $NaN" in next(each.error for each in maestro.events("VALIDATION") if each.error)
    assert [each.status for each in maestro.events("BROWSE")] == ["ok"]  # against the stub

    def pictures():
        shown = [page.get_by_role("img", name=f"The page {side} the change") for side in ("before", "after")]
        for picture in shown:
            expect(picture).to_have_js_property("naturalWidth", 1280)
        return {picture.get_attribute("src") for picture in shown}

    page.set_content((tmp_path / "shop" / "report.html").read_text())
    assert len(pictures()) == 2
    page.goto(f"{dashboard().address}#/{ran.json['run_id']}")
    assert len(pictures()) == 2
