def well_formed(op):
    match op:
        case {"op_id": str(), "id": str(), "set": dict()} | {"op_id": str(), "id": str(), "delete": True}:
            return len(op) == 3
    return False


class State:
    def __init__(self):
        self.rev, self._items, self._seen = 0, {}, set()

    def apply(self, op):
        old, repeated = self._items.get(op["id"]), op["op_id"] in self._seen
        self._seen.add(op["op_id"])
        if repeated or (old and old["deleted"]):
            return
        merged = (old["fields"] if old else {}) | op["set"] if "set" in op else {}
        fields = {name: value for name, value in merged.items() if value is not None}
        if not old or "delete" in op or fields != old["fields"]:
            self.rev += 1
            self._items[op["id"]] = {"id": op["id"], "fields": fields, "deleted": "delete" in op, "rev": self.rev}

    def since(self, rev):
        return sorted((item for item in self._items.values() if item["rev"] > rev), key=lambda item: item["rev"])
