from ledger import importer, reports
from ledger.book import Book
from ledger.database import connect


def test_from_import_to_statement():
    book = Book(connect(":memory:"))
    importer.load(book, "day,memo,source,target,amount\n2026-01-02,Pears,bank,food,12.50\n")
    assert reports.statement(book, "bank") == ["2026-01-02 Pears: -12.50 = -12.50"]
