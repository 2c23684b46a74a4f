STOCK = {"pen": 5}


def take(item, count):
    if STOCK.get(item, 0) < count:
        return False
    STOCK[item] -= count
    return True
