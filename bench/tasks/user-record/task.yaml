title: Return a user as a dict, not a tuple
difficulty: easy
changes_interface: true
mismatch: { file: mail.py, old: "user['email']", new: "user['mail']" }
