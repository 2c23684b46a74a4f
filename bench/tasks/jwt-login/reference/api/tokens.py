import time
from uuid import uuid4

import jwt


class Tokens:
    def __init__(self, secret, lifetime):
        self._secret, self._lifetime, self._revoked = secret, lifetime, set()

    def issue(self, name):
        claims = {"sub": name, "exp": int(time.time()) + self._lifetime, "jti": uuid4().hex}
        return jwt.encode(claims, self._secret, "HS256")

    def read(self, token):
        """Its claims, or None if it does not hold."""
        try:
            claims = jwt.decode(token, self._secret, ["HS256"], {"require": ["sub", "exp", "jti"]})
        except jwt.InvalidTokenError:
            return None
        return None if claims["jti"] in self._revoked else claims

    def revoke(self, claims):
        self._revoked.add(claims["jti"])
