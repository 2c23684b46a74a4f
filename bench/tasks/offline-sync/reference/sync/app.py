from threading import Lock

from flask import Flask, request

from sync.state import State, well_formed

PAGE = 25


def create_app():
    app, state, lock = Flask(__name__), State(), Lock()

    @app.get("/api/health")
    def health():
        return {"ok": True}

    @app.post("/api/push")
    def push():
        body = request.get_json(silent=True)
        ops = body.get("ops") if isinstance(body, dict) else None
        if not isinstance(ops, list) or not all(map(well_formed, ops)):
            return {"error": "bad ops"}, 400
        with lock:
            for op in ops:
                state.apply(op)
            return {"rev": state.rev}

    @app.get("/api/pull")
    def pull():
        limit = min(PAGE, request.args.get("limit", PAGE, type=int))
        with lock:
            items = state.since(request.args.get("since", 0, type=int))
        return {"items": items[:limit], "more": len(items) > limit}

    return app
