title: Python writes JSON that JavaScript reads
difficulty: easy
languages: [python, javascript]
programs: [node]
mismatch: { file: board.mjs, old: "row.points", new: "row.score" }
