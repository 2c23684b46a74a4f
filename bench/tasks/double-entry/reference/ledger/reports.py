def statement(book, account):
    query = (
        "SELECT day, memo, sum(cents) FROM postings JOIN entries ON id = entry_id "
        "WHERE account = ? GROUP BY id ORDER BY day, id"
    )
    lines, balance = [], 0
    for day, memo, cents in book.connection.execute(query, (account,)):
        balance += cents
        lines.append(f"{day} {memo}: {cents / 100:+.2f} = {balance / 100:.2f}")
    return lines


def totals(book):
    """The balance of each top-level account: `food:fruit` counts towards `food`."""
    found = {}
    for account, cents in book.connection.execute("SELECT account, cents FROM postings"):
        top = account.partition(":")[0]
        found[top] = found.get(top, 0) + cents
    return found
