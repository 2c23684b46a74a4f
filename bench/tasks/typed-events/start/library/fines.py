CENTS_A_DAY = 50


class Fines:
    def __init__(self, bus):
        self.owed = {}
        bus.on("returned", self._charge)

    def _charge(self, name, data):
        if data["late"]:
            self.owed[data["who"]] = self.owed.get(data["who"], 0) + data["late"] * CENTS_A_DAY
