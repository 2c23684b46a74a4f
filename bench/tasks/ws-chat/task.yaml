title: A WebSocket chat that keeps messages in Redis, with an HTML client
difficulty: hard
languages: [python, javascript]
programs: [node, npm]
pip: [redis==8.2.1, websockets==17.4]
servers: [redis-server]
mismatch: { file: web/index.html, old: "frame.messages", new: "frame.history" }
