from mail import address
from users import find


def test_find():
    assert find(1) == {"name": "Ada", "email": "ada@example.com"}


def test_address():
    assert address(1) == "Ada <ada@example.com>"
