title: An Express rate limit, and a Python client that waits for it
difficulty: medium
languages: [javascript, python]
programs: [node, npm]
mismatch: { file: server/limit.mjs, old: "Math.ceil((window.ends - time) / 1000)", new: "window.ends - time" }
