PRICES = {"tea": 3.35, "cup": 7.5, "pot": 24.99}


def price(sku):
    return PRICES[sku]
