title: One set of validation rules, applied alike in Python and JavaScript
difficulty: medium
languages: [python, javascript]
programs: [node]
mismatch: { file: web/validate.mjs, old: "[...value].length", new: "value.length" }
