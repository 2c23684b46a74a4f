import csv
import io


def load(book, text):
    """The columns are day, memo, source, target and amount, such as 12.50. Returns how many rows there were."""
    rows = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        book.transfer(row["day"], row["memo"], row["source"], row["target"], float(row["amount"]))
    return len(rows)
