def value(client, holdings):
    """The worth in cents of `holdings`, a count by symbol; and the symbols that are missing from it."""
    total, missing = 0, []
    for symbol, count in holdings.items():
        try:
            total += client.quote(symbol) * count
        except KeyError:
            missing.append(symbol)
    return total, missing
