USERS = {1: ("Ada", "ada@example.com"), 2: ("Bo", "bo@example.com")}


def find(user_id):
    return USERS.get(user_id)
