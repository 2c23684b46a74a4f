title: Move an event bus from names and dicts to typed events
difficulty: medium
changes_interface: true
mismatch: { file: library/waitlist.py, old: "priority=10", new: "priority=-10" }
