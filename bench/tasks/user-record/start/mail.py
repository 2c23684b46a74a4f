from users import find


def address(user_id):
    user = find(user_id)
    if user is None:
        return "unknown"
    name, email = user
    return f"{name} <{email}>"
