from notes.app import create_app


def test_adding():
    response = create_app().test_client().post("/api/notes", json={"text": "milk", "tag": "shop"})
    assert (response.status_code, response.json) == (201, {"id": 1, "text": "milk", "tag": "shop"})
