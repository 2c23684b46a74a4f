from forms.fields import Whole, validate


def test_whole():
    assert validate({"age": Whole(least=0)}, {"age": " -1 "}) == {"age": "too_small"}
