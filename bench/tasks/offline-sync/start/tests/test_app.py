from sync.app import create_app


def test_health():
    assert create_app().test_client().get("/api/health").json == {"ok": True}
