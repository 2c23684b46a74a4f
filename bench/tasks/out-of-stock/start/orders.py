from stock import take


def order(item, count):
    return "ok" if take(item, count) else "sold out"
