from flask import Flask, request


def create_app():
    app, notes = Flask(__name__), []

    @app.get("/api/notes")
    def list_notes():
        return {"notes": notes}

    @app.post("/api/notes")
    def add_note():
        notes.append(request.get_json()["text"])
        return {"notes": notes}, 201

    return app
