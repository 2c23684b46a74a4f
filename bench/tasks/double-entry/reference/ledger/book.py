class Unbalanced(ValueError):
    pass


class Book:
    def __init__(self, connection):
        self.connection = connection

    def post(self, day, memo, postings):
        return self.post_all([(day, memo, postings)])[0]

    def post_all(self, entries):
        with self.connection:
            return [self._insert(*entry) for entry in entries]

    def transfer(self, day, memo, source, target, cents):
        return self.post(day, memo, [(source, -cents), (target, cents)])

    def reverse(self, entry_id, day):
        execute = self.connection.execute
        if not (entry := execute("SELECT memo FROM entries WHERE id = ?", (entry_id,)).fetchone()):
            raise KeyError(entry_id)
        if execute("SELECT 1 FROM entries WHERE reverses = ?", (entry_id,)).fetchone():
            raise ValueError(f"entry {entry_id} has been reversed already")
        postings = execute("SELECT account, -cents FROM postings WHERE entry_id = ?", (entry_id,)).fetchall()
        with self.connection:
            return self._insert(day, f"Reversal: {entry[0]}", postings, entry_id)

    def balance(self, account, until=None):
        """Up to and including the day `until`."""
        query = (
            "SELECT coalesce(sum(cents), 0) FROM postings JOIN entries ON id = entry_id "
            "WHERE account = ? AND day <= coalesce(?, day)"
        )
        return self.connection.execute(query, (account, until)).fetchone()[0]

    def _insert(self, day, memo, postings, reverses=None):
        amounts = [cents for _, cents in postings]
        if len(amounts) < 2 or not all(amounts) or sum(amounts):
            raise Unbalanced(memo)
        entry_id = self.connection.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?)", (day, memo, reverses)).lastrowid
        self.connection.executemany("INSERT INTO postings VALUES (?, ?, ?)", [(entry_id, *each) for each in postings])
        return entry_id
