from flask import Flask, request

from notes.store import Store


def create_app():
    app, store = Flask(__name__), Store()

    @app.get("/api/notes")
    def list_notes():
        offset, limit = int(request.args.get("offset", 0)), int(request.args.get("limit", 20))
        return store.page(offset, limit, request.args.get("tag"))

    @app.post("/api/notes")
    def add_note():
        body = request.get_json()
        return store.add(body["text"], body["tag"]), 201

    @app.delete("/api/notes/<int:note_id>")
    def delete_note(note_id):
        store.delete(note_id)
        return "", 204

    return app
