from receipt import line


def test_few():
    assert line("pen", 100, 2) == "2 x pen: 2.00"


def test_many():
    assert line("pen", 100, 10) == "10 x pen: 9.00"
