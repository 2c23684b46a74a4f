title: Raise an error where a flag was returned
difficulty: easy
changes_interface: true
mismatch: { file: orders.py, old: "except OutOfStock:", new: "except KeyError:" }
