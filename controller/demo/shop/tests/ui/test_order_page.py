from ui.order_page import render


def test_the_page_lists_the_lines():
    assert "<li>1 x Ink &amp; nib</li>" in render("B2")
