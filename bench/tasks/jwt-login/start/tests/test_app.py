from api.app import create_app


def test_notes():
    client = create_app().test_client()
    assert client.post("/api/notes", json={"text": "milk"}).status_code == 201
    assert client.get("/api/notes").json == {"notes": ["milk"]}
