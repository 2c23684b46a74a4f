import sqlite3

import pytest
from ledger import importer, reports
from ledger.book import Book, Unbalanced
from ledger.database import connect

OLD = """
CREATE TABLE transfers (id INTEGER PRIMARY KEY, day TEXT, memo TEXT, source TEXT, target TEXT, amount REAL);
INSERT INTO transfers VALUES (3, '2026-01-05', 'Pears', 'bank', 'food:fruit', 19.99),
    (7, '2026-01-01', 'Pay', 'work', 'bank', 100), (8, '2026-01-06', 'Dust', 'bank', 'fees', 0.004),
    (9, '2026-01-07', 'Refund', 'bank', 'food:bread', -0.29);
PRAGMA user_version = 1;
"""
HEADER = "day,memo,source,target,amount\n"


@pytest.fixture
def book(tmp_path):
    sqlite3.connect(tmp_path / "old.db").executescript(OLD).connection.close()
    connect(tmp_path / "old.db").close()
    return Book(connect(tmp_path / "old.db"))


def rows(book, query):
    return [tuple(row) for row in book.connection.execute(query)]


def test_old_data_is_carried_over(book):
    assert rows(book, "SELECT id, memo, reverses FROM entries ORDER BY id") == [(3, "Pears", None), (7, "Pay", None), (9, "Refund", None)]
    assert rows(book, "SELECT DISTINCT typeof(cents) FROM postings") == [("integer",)]
    assert not rows(book, "SELECT 1 FROM sqlite_master WHERE name = 'transfers'")
    assert reports.totals(book) == {"bank": 8030, "food": 1970, "work": -10000}
    assert reports.statement(book, "bank") == [
        "2026-01-01 Pay: +100.00 = 100.00",
        "2026-01-05 Pears: -19.99 = 80.01",
        "2026-01-07 Refund: +0.29 = 80.30",
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO postings (entry_id, account, cents) VALUES (3, 'a', 0)",
        "INSERT INTO postings (entry_id, account, cents) VALUES (99, 'a', 1)",
        "UPDATE postings SET account = 'a'",
        "DELETE FROM postings",
    ],
)
def test_the_database_guards_postings(book, statement):
    with pytest.raises(sqlite3.IntegrityError), book.connection:
        book.connection.execute(statement)


@pytest.mark.parametrize("postings", [[], [("a", 1), ("b", -2)], [("a", 1), ("b", -1), ("c", 0)]])
def test_unbalanced_entries(book, postings):
    assert issubclass(Unbalanced, ValueError)
    with pytest.raises(Unbalanced):
        book.post("2026-02-01", "Bad", postings)
    assert rows(book, "SELECT count(*) FROM entries") == [(3,)]


def test_a_split_and_its_reversal(book, tmp_path):
    entry = book.post("2026-02-01", "Dinner", [("card", -700), ("card", -300), ("food", 600), ("drink", 400)])
    reversal = book.reverse(entry, "2026-02-03")
    with pytest.raises(ValueError):
        book.reverse(entry, "2026-02-04")
    with pytest.raises(KeyError):
        book.reverse(999, "2026-02-04")
    reopened = Book(connect(tmp_path / "old.db"))
    assert reports.statement(reopened, "card") == ["2026-02-01 Dinner: -10.00 = -10.00", "2026-02-03 Reversal: Dinner: +10.00 = 0.00"]
    assert rows(reopened, "SELECT id, reverses FROM entries WHERE reverses") == [(reversal, entry)]
    assert [repr(reopened.balance(*each)) for each in (("card", "2026-02-01"), ("card",), ("none",))] == ["-1000", "0", "0"]
    assert not hasattr(book, "delete")


def test_a_new_database():
    book = Book(connect(":memory:"))
    assert book.transfer("2026-01-01", "Pay", "work", "bank", 5) == 1
    assert importer.load(book, f"{HEADER}2026-01-02,A,bank,food,0.29\n2026-01-02,B,bank,food,1.1\n") == 2
    assert reports.totals(book) == {"work": -5, "bank": -134, "food": 139}


@pytest.mark.parametrize("amount", ["ten", "0.00", "1.005", "nan"])
def test_an_import_is_all_or_nothing(book, amount):
    with pytest.raises(ValueError):
        importer.load(book, f"{HEADER}2026-03-01,Good,bank,food,1\n2026-03-01,Bad,bank,food,{amount}\n")
    assert rows(book, "SELECT count(*) FROM entries") == [(3,)]
