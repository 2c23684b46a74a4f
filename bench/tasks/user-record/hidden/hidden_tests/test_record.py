from mail import address
from users import find


def test_a_user_is_a_dict():
    assert find(2) == {"name": "Bo", "email": "bo@example.com"}


def test_the_address_is_unchanged():
    assert address(2) == "Bo <bo@example.com>"


def test_an_unknown_user():
    assert (find(3), address(3)) == (None, "unknown")
