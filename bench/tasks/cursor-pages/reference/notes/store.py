class Store:
    def __init__(self):
        self._notes = []
        self._last_id = 0

    def add(self, text, tag):
        self._last_id += 1
        self._notes.insert(0, {"id": self._last_id, "text": text, "tag": tag})
        return self._notes[0]

    def delete(self, note_id):
        self._notes = [note for note in self._notes if note["id"] != note_id]

    def page(self, before, limit, tag=None):
        """The notes with an id below `before`, and whether there are more."""
        notes = [note for note in self._notes if tag in (None, note["tag"]) and (before is None or note["id"] < before)]
        return notes[:limit], len(notes) > limit
