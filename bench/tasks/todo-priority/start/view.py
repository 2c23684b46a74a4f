def show(items):
    return ["- " + item["title"] for item in items]
