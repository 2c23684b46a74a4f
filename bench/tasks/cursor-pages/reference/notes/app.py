from flask import Flask, request

from notes.store import Store


def create_app():
    app, store = Flask(__name__), Store()

    @app.get("/api/notes")
    def list_notes():
        limit, cursor = request.args.get("limit", "20"), request.args.get("cursor")
        if not limit.isdecimal() or not 1 <= int(limit) <= 50:
            return {"error": "bad limit"}, 400
        if cursor is not None and not cursor.isdecimal():
            return {"error": "bad cursor"}, 400
        items, more = store.page(int(cursor) if cursor else None, int(limit), request.args.get("tag"))
        return {"items": items, "next_cursor": str(items[-1]["id"]) if more else None}

    @app.post("/api/notes")
    def add_note():
        body = request.get_json()
        return store.add(body["text"], body["tag"]), 201

    @app.delete("/api/notes/<int:note_id>")
    def delete_note(note_id):
        store.delete(note_id)
        return "", 204

    return app
