from quotes.client import RateLimited


def value(client, holdings):
    """The worth in cents of `holdings`, a count by symbol; and the symbols that are missing from it."""
    total, missing = 0, []
    for place, (symbol, count) in enumerate(holdings.items()):
        try:
            total += client.quote(symbol) * count
        except KeyError:
            missing.append(symbol)
        except RateLimited:
            return total, missing + list(holdings)[place:]
    return total, missing
