import csv
import io
import re
from decimal import Decimal


def load(book, text):
    """The columns are day, memo, source, target and amount, such as 12.50. Returns how many rows there were."""
    entries = []
    for row in csv.DictReader(io.StringIO(text)):
        if not re.fullmatch(r"[-+]?(\d+\.?\d{0,2}|\.\d\d?)", row["amount"].strip()):
            raise ValueError(f"{row['amount']!r} is no amount")
        cents = int(Decimal(row["amount"]) * 100)
        entries.append((row["day"], row["memo"], [(row["source"], -cents), (row["target"], cents)]))
    return len(book.post_all(entries))
