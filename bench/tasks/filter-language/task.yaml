title: Grow a filter language, across its parser, evaluator, printer and SQL compiler
difficulty: hard
changes_interface: true
mismatch: { file: filters/sql.py, old: 'f"coalesce({test}, 0)"', new: "test" }
