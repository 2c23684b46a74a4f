# Public projects that `python -m bench.projects` brings up. None of their code is kept here.
projects:
  - repository: miguelgrinberg/microblog
    commit: a975ef64864354867c88e0ed3a17ba7d17dca752
    shape: pip, tests.py
    known: true
  - repository: mdn/django-locallibrary-tutorial
    commit: 3dbedbed216386e068723f5d3fefeae63bcfe16d
    shape: pip, Django, collectstatic
    known: true
  - repository: fastapi/full-stack-fastapi-template
    commit: 68adb40d37425f6f8668ec7e5a054500d045e43e
    shape: uv and bun workspaces, PostgreSQL
    known: true
  - repository: pmndrs/zustand
    commit: f094eebe9bd3b4b0d77b997f69ab1d273f69a877
    shape: pnpm, newer Node
    known: true
  - repository: immerjs/immer
    commit: 061c2425e1c9dff89e4e4189d42af1b7839dfe0a
    shape: Yarn 1, newer Node
    known: true
  - repository: theodorusclarence/ts-nextjs-tailwind-starter
    commit: 7083a0526711da294f2a6ea274cec1bf80797a14
    shape: pnpm, Next.js, jest
    known: true
  - repository: hagopj13/node-express-boilerplate
    commit: 179ae84efec61b14206d0305d941daed6c6d07f9
    shape: Yarn 1, Travis, MongoDB
    known: true
  - repository: python-poetry/cleo
    commit: 8c3f1bbf82d918fc137ad40db65c446e14564aac
    shape: Poetry
    known: true
  - repository: pallets/itsdangerous
    commit: 672971d66a2ef9f85151e53283113f33d642dabd
    shape: uv, tox
  - repository: jazzband/django-taggit
    commit: e7a53796c9ea5bf83dd29e6d13c8de3c7161b2f2
    shape: tox.ini, Django library
  - repository: pdm-project/dep-logic
    commit: b9faea551638070db4575d05f8a2a86fc8560519
    shape: PDM
  - repository: gothinkster/flask-realworld-example-app
    commit: 4b95fb2227dfeb5dd1a45d89b2bf48630b93fd28
    shape: Pipenv, old pins
  - repository: coleifer/walrus
    commit: 2412b7011992353469b42aaad730b6541ba71442
    shape: runtests.py, Redis
  - repository: nsidnev/fastapi-realworld-example-app
    commit: 029eb7781c60d5f563ee8990a0cbfb79b244538c
    shape: Poetry, PostgreSQL
  - repository: un33k/python-slugify
    commit: 7b6d5d96c1995e6dccb39a19a13ba78d7d0a3ee4
    shape: setup.py, test.py
  - repository: expressjs/cors
    commit: 5317ebe670db2aaebc1d496eb5d33493deefb3ed
    shape: npm with no lock, mocha
  - repository: reduxjs/redux-thunk
    commit: 184205d49f707c6f203269e0d39ad85824801816
    shape: Yarn 2+, vitest
  - repository: elysiajs/elysia-cors
    commit: 58adc6030a3c790e2494e2e8bd45dd7938b9b024
    shape: bun
  - repository: unjs/ufo
    commit: 11308c0bb5cb4a4bc3bfcbdc5c03177b097423e6
    shape: pnpm, vitest
  - repository: tj/connect-redis
    commit: 473bc4abdb5102e89482dc4904e3099009c7be1a
    shape: npm, Redis
