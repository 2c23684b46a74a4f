RATES = {"north": 10, "south": 19}


def on(amount, region):
    return round(amount * RATES[region] / 100, 2)
