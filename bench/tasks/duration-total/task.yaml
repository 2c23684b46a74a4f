title: Parse durations, and add them up
difficulty: easy
mismatch: { file: durations.py, old: "int(hours) * 60 + int(minutes)", new: "int(hours) * 3600 + int(minutes) * 60" }
