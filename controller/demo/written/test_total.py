from ui.order_page import render


def test_the_page_shows_the_total():
    assert "Total: $26.91" in render("A1")
