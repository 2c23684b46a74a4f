title: A new field, from the store to the view
difficulty: easy
changes_interface: true
mismatch: { file: view.py, old: 'item["urgent"]', new: 'item.get("is_urgent")' }
