def statement(book, account):
    query = (
        "SELECT day, memo, amount * ((target = :a) - (source = :a)) FROM transfers "
        "WHERE :a IN (source, target) ORDER BY day, id"
    )
    lines, balance = [], 0
    for day, memo, amount in book.connection.execute(query, {"a": account}):
        balance += amount
        lines.append(f"{day} {memo}: {amount:+.2f} = {balance:.2f}")
    return lines


def totals(book):
    """The balance of each top-level account: `food:fruit` counts towards `food`."""
    found = {}
    for (account,) in book.connection.execute("SELECT source FROM transfers UNION SELECT target FROM transfers"):
        top = account.partition(":")[0]
        found[top] = found.get(top, 0) + book.balance(account)
    return found
