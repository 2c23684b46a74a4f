title: Migrate a ledger's schema and data to double entry
difficulty: hard
languages: [python, sql]
changes_interface: true
mismatch: { file: ledger/migrations/002_double_entry.sql, old: "SELECT id, source, -CAST", new: "SELECT id, source, CAST" }
