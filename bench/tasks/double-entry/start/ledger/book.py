class Book:
    def __init__(self, connection):
        self.connection = connection

    def transfer(self, day, memo, source, target, amount):
        with self.connection:
            self.connection.execute(
                "INSERT INTO transfers VALUES (NULL, ?, ?, ?, ?, ?)", (day, memo, source, target, amount)
            )

    def delete(self, transfer_id):
        with self.connection:
            self.connection.execute("DELETE FROM transfers WHERE id = ?", (transfer_id,))

    def balance(self, account, until=None):
        """Up to and including the day `until`."""
        query = "SELECT total(amount * ((target = :a) - (source = :a))) FROM transfers WHERE day <= coalesce(:u, day)"
        return self.connection.execute(query, {"a": account, "u": until}).fetchone()[0]
