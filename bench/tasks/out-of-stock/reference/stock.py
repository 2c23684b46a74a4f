STOCK = {"pen": 5}


class OutOfStock(Exception):
    pass


def take(item, count):
    if STOCK.get(item, 0) < count:
        raise OutOfStock(item)
    STOCK[item] -= count
    return STOCK[item]
