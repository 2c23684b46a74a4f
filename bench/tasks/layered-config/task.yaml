title: Settings from layers, each with its origin
difficulty: medium
mismatch: { file: conf/sources.py, old: 'name.removeprefix("APP_").lower().replace("__", ".")', new: 'name.removeprefix("APP_").lower().replace("_", ".")' }
