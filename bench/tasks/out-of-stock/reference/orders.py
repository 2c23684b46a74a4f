from stock import OutOfStock, take


def order(item, count):
    try:
        take(item, count)
    except OutOfStock:
        return "sold out"
    return "ok"
