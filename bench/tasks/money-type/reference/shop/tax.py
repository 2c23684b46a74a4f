RATES = {"north": 10, "south": 19}


def on(amount, region):
    return amount.percent(RATES[region])
