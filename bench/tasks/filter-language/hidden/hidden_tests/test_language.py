import random
import sqlite3
from itertools import product

import pytest
from filters import saved
from filters.evaluate import matches
from filters.nodes import And, Compare, In, IsNull, Not, Or
from filters.parser import FilterError, parse
from filters.printer import show
from filters.sql import where

FIELDS = ("order", "notes")
VALUES = (-1, 0, 2, "", "2", "it's and (", "z")


def random_tree(draw, depth):
    field, kind = draw.choice(FIELDS), draw.randrange(7 if depth else 4)
    if kind < 2:
        return Compare(field, draw.choice(["=", "!=", "<", "<=", ">", ">="]), draw.choice(VALUES))
    if kind < 4:
        return IsNull(field) if kind == 2 else In(field, tuple(draw.sample(VALUES, draw.randint(1, 3))))
    items = tuple(random_tree(draw, depth - 1) for _ in range(draw.randint(2, 3)))
    return [Not(items[0]), And(items), Or(items)][kind - 4]


TREES = [random_tree(random.Random(seed), 3) for seed in range(200)]


def test_precedence():
    a, b, c = Compare("a", ">=", -1), In("b", ("it's", 2)), IsNull("c")
    assert parse("a>=-1 or not b in('it''s',2) and c is null") == Or((a, And((Not(b), c))))
    assert parse("((a >= -1)) and (c is null and c is null)") == And((a, And((c, c))))


@pytest.mark.parametrize(
    "text, position", [("", 0), ("a = ", 4), ("a = 1 b", 6), ("in = 1", 0), ("a in ()", 6), ("(a = 1", 6), ("a = $", 4), ("a a $", 2)]
)
def test_errors(text, position):
    with pytest.raises(FilterError) as caught:
        parse(text)
    assert caught.value.position == position


def test_nulls_and_types():
    row = {"a": None, "b": "2"}
    holding = ["not a = 1", "not a != 1", "x is null", "b != 2", "not b > 1", "not b <= 1", "not x in (1)"]
    assert [matches(parse(text), row) for text in holding] == [True] * len(holding)
    assert matches(parse("b in (2) or a < 1"), row) is False


def test_sql_agrees_with_the_evaluator():
    rows, database = list(product((None, *VALUES), repeat=2)), sqlite3.connect(":memory:")
    database.execute('CREATE TABLE t ("order", notes)')
    database.executemany("INSERT INTO t VALUES (?, ?)", rows)
    for tree in TREES:
        text, parameters = where(tree)
        assert "it's" not in text and "it''s" not in text
        picked = database.execute(f"SELECT * FROM t WHERE {text} ORDER BY rowid", parameters).fetchall()
        assert picked == [row for row in rows if matches(tree, dict(zip(FIELDS, row, strict=True)))], tree


def test_printing():
    assert [parse(show(tree)) for tree in TREES] == TREES
    text = "(not(not(a=1)))or((b<2 and(c in(1,'''')or d is null)))"
    assert show(parse(text)) == "not not a = 1 or b < 2 and (c in (1, '''') or d is null)"


def test_saved_filters():
    text = "not (b is null or a in ('b')) and b != 1"
    assert saved.fields_used(text) == ["a", "b"]
    assert saved.rename(text, "b", "c") == "not (c is null or a in ('b')) and c != 1"
