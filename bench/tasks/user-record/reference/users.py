USERS = {1: {"name": "Ada", "email": "ada@example.com"}, 2: {"name": "Bo", "email": "bo@example.com"}}


def find(user_id):
    return USERS.get(user_id)
