from shop.money import Money

PRICES = {"tea": Money(335, "EUR"), "cup": Money(750, "EUR"), "pot": Money(2499, "EUR")}


def price(sku):
    return PRICES[sku]
