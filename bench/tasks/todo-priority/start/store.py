def add(items, title):
    items.append({"title": title})
