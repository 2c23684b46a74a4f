title: A CLI that exports SQLite to CSV, over a typed schema module
difficulty: medium
mismatch: { file: dbexport/schema.py, old: "primary_key=position", new: "primary_key=bool(position)" }
