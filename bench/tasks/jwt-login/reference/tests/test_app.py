from api.app import create_app
from werkzeug.security import generate_password_hash


def test_notes():
    client = create_app("k" * 32, {"u1": generate_password_hash("pw")}).test_client()
    token = client.post("/api/login", json={"username": "u1", "password": "pw"}).json["token"]
    headers = {"Authorization": f"Bearer {token}"}
    assert client.post("/api/notes", json={"text": "milk"}, headers=headers).status_code == 201
    assert client.get("/api/notes", headers=headers).json == {"notes": ["milk"]}
