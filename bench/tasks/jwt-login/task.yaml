title: A JWT REST API with a React front end
difficulty: hard
languages: [python, typescript]
programs: [node, npm]
pip: [flask==3.1.3, pyjwt==2.15.1]
mismatch: { file: web/src/api.ts, old: '"/api/logout"', new: '"/api/signout"' }
