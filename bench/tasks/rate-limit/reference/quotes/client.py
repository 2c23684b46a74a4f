import json
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class RateLimited(Exception):
    def __init__(self, retry_after):
        super().__init__(f"try again in {retry_after} s")
        self.retry_after = retry_after


class Client:
    def __init__(self, base, key, retries=2, sleep=time.sleep):
        self._base, self._key, self._retries, self._sleep = base, key, retries, sleep
        self.remaining = None

    def quote(self, symbol):
        """The price in cents."""
        for _ in range(self._retries):
            try:
                return self._ask(symbol)
            except RateLimited as limited:
                self._sleep(limited.retry_after)
        return self._ask(symbol)

    def _ask(self, symbol):
        try:
            with urlopen(Request(f"{self._base}/quotes/{symbol}", headers={"X-Api-Key": self._key})) as response:
                self._note(response.headers)
                return json.load(response)["cents"]
        except HTTPError as error:
            self._note(error.headers)
            if error.code == 404:
                raise KeyError(symbol) from error
            if error.code == 429:
                raise RateLimited(int(error.headers["Retry-After"])) from error
            raise

    def _note(self, headers):
        if "X-RateLimit-Remaining" in headers:
            self.remaining = int(headers["X-RateLimit-Remaining"])
