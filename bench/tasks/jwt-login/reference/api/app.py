from collections import defaultdict

from flask import Flask, abort, request
from werkzeug.security import check_password_hash

from api.tokens import Tokens


def create_app(secret, users, lifetime=3600):
    app, notes, tokens = Flask(__name__), defaultdict(list), Tokens(secret, lifetime)

    def claims():
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return (scheme == "Bearer" and tokens.read(token)) or abort(401)

    @app.errorhandler(401)
    def unauthorized(error):
        return {"error": "unauthorized"}, 401

    @app.post("/api/login")
    def login():
        body = request.get_json(silent=True) or {}
        name = body.get("username")
        if name not in users or not check_password_hash(users[name], body.get("password", "")):
            return {"error": "bad credentials"}, 401
        return {"token": tokens.issue(name)}

    @app.post("/api/logout")
    def logout():
        tokens.revoke(claims())
        return "", 204

    @app.get("/api/me")
    def me():
        return {"username": claims()["sub"]}

    @app.get("/api/notes")
    def list_notes():
        return {"notes": notes[claims()["sub"]]}

    @app.post("/api/notes")
    def add_note():
        own = notes[claims()["sub"]]
        own.append(request.get_json()["text"])
        return {"notes": own}, 201

    return app
