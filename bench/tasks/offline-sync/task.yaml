title: Offline replicas in JavaScript that sync through a Python server
difficulty: hard
languages: [python, javascript]
programs: [node]
pip: [flask==3.1.3]
mismatch: { file: web/transport.mjs, old: "?since=", new: "?after=" }
