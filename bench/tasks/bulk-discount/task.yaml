title: A bulk discount, shown on the receipt
difficulty: easy
mismatch: { file: receipt.py, old: "discount(cents, quantity)", new: "discount(quantity, cents)" }
