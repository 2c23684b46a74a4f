CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    day TEXT NOT NULL,
    memo TEXT NOT NULL,
    reverses INTEGER UNIQUE REFERENCES entries
);
CREATE TABLE postings (
    entry_id INTEGER NOT NULL REFERENCES entries,
    account TEXT NOT NULL,
    cents INTEGER NOT NULL CHECK (cents <> 0)
);
DELETE FROM transfers WHERE round(amount * 100) = 0;
INSERT INTO entries SELECT id, day, memo, NULL FROM transfers;
INSERT INTO postings SELECT id, source, -CAST(round(amount * 100) AS INTEGER) FROM transfers;
INSERT INTO postings SELECT id, target, CAST(round(amount * 100) AS INTEGER) FROM transfers;
DROP TABLE transfers;
CREATE TRIGGER no_update BEFORE UPDATE ON postings BEGIN SELECT RAISE(ABORT, 'postings are final'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON postings BEGIN SELECT RAISE(ABORT, 'postings are final'); END;
