CREATE TABLE transfers (
    id INTEGER PRIMARY KEY,
    day TEXT NOT NULL,
    memo TEXT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    amount REAL NOT NULL
);
