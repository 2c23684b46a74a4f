title: Change an API from offsets to cursors, with its JavaScript client
difficulty: medium
languages: [python, javascript]
changes_interface: true
programs: [node]
pip: [flask==3.1.3]
mismatch: { file: web/notes.mjs, old: "page.next_cursor", new: "page.nextCursor" }
