def show(items):
    return [("! " if item["urgent"] else "- ") + item["title"] for item in items]
