def add(items, title, urgent=False):
    items.append({"title": title, "urgent": urgent})
