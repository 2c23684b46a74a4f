import json
from urllib.error import HTTPError
from urllib.request import urlopen


class Client:
    def __init__(self, base):
        self._base = base

    def quote(self, symbol):
        """The price in cents."""
        try:
            with urlopen(f"{self._base}/quotes/{symbol}") as response:
                return json.load(response)["cents"]
        except HTTPError as error:
            if error.code == 404:
                raise KeyError(symbol) from error
            raise
