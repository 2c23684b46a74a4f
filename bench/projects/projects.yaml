# Public projects that `python -m bench.projects` brings up. None of their code is kept here.
# `by_hand` is what a model got by typing the commands itself, in a sandbox of its own.
projects:
- repository: miguelgrinberg/microblog
  commit: a975ef64864354867c88e0ed3a17ba7d17dca752
  shape: pip, tests.py
  known: true
  by_hand:
    passed: 4
    setup: uv pip install -r requirements.txt
    test: python tests.py
  first_try: 4
- repository: mdn/django-locallibrary-tutorial
  commit: 3dbedbed216386e068723f5d3fefeae63bcfe16d
  shape: pip, Django, collectstatic
  known: true
  by_hand:
    passed: 40
    setup: Python 3.10; uv pip install -r requirements.txt
    test: python manage.py collectstatic --noinput && python manage.py test
  first_try: 40
- repository: fastapi/full-stack-fastapi-template
  commit: 68adb40d37425f6f8668ec7e5a054500d045e43e
  shape: uv and bun workspaces, PostgreSQL
  known: true
  by_hand:
    passed: 60
    setup: Python 3.14, PostgreSQL 18; uv sync; scripts/prestart.sh
    test: FASTAPI_ENV=development pytest tests
    folder: backend
  first_try: 60
- repository: pmndrs/zustand
  commit: f094eebe9bd3b4b0d77b997f69ab1d273f69a877
  shape: pnpm, newer Node
  known: true
  by_hand:
    passed: 224
    setup: Node 24; the packages that Maestro installed from the lock
    test: vitest run
  first_try: 224
- repository: immerjs/immer
  commit: 061c2425e1c9dff89e4e4189d42af1b7839dfe0a
  shape: Yarn 1, newer Node
  known: true
  by_hand:
    passed: 6977
    setup: Node 24; the packages that Maestro installed from the lock
    test: vitest run && tsup && vitest run --config vitest.config.build.ts
  first_try: 6977
- repository: theodorusclarence/ts-nextjs-tailwind-starter
  commit: 7083a0526711da294f2a6ea274cec1bf80797a14
  shape: pnpm, Next.js, jest
  known: true
  by_hand:
    passed: 3
    setup: the packages that Maestro installed from the lock
    test: jest
  first_try: 3
- repository: hagopj13/node-express-boilerplate
  commit: 179ae84efec61b14206d0305d941daed6c6d07f9
  shape: Yarn 1, Travis, MongoDB
  known: true
  by_hand:
    passed: 113
    setup: Node 12, MongoDB 4.2; yarn install; cp .env.example .env
    test: jest -i
  first_try: 113
- repository: python-poetry/cleo
  commit: 8c3f1bbf82d918fc137ad40db65c446e14564aac
  shape: Poetry
  known: true
  by_hand:
    passed: 247
    setup: poetry install --without doc
    test: pytest
  first_try: 247
- repository: pallets/itsdangerous
  commit: 672971d66a2ef9f85151e53283113f33d642dabd
  shape: uv, tox
  by_hand:
    passed: 297
    setup: uv sync --group tests
    test: pytest
  first_try: 297
- repository: jazzband/django-taggit
  commit: e7a53796c9ea5bf83dd29e6d13c8de3c7161b2f2
  shape: tox.ini, Django library
  by_hand:
    passed: 396
    setup: uv pip install -e . Django~=5.2 djangorestframework unidecode
    test: python -m django test --settings=tests.settings
  first_try: 396
- repository: pdm-project/dep-logic
  commit: b9faea551638070db4575d05f8a2a86fc8560519
  shape: PDM
  by_hand:
    passed: 2479
    setup: pdm sync
    test: pytest
  first_try: 0
  first_fault: PDM crashed on a newer release of one of its own dependencies
- repository: gothinkster/flask-realworld-example-app
  commit: 4b95fb2227dfeb5dd1a45d89b2bf48630b93fd28
  shape: Pipenv, old pins
  by_hand:
    passed: 31
    setup: Python 3.7, setuptools 45; pip install the locked versions, with psycopg2-binary
    test: pytest
  first_try: 0
  first_fault: its lock is stale, and Pipenv no longer runs on Python 3.7
- repository: coleifer/walrus
  commit: 2412b7011992353469b42aaad730b6541ba71442
  shape: runtests.py, Redis
  by_hand:
    passed: 131
    setup: Redis 7; uv pip install .
    test: python runtests.py
  first_try: 131
- repository: nsidnev/fastapi-realworld-example-app
  commit: 029eb7781c60d5f563ee8990a0cbfb79b244538c
  shape: Poetry, PostgreSQL
  by_hand:
    passed: 90
    setup: Python 3.9, PostgreSQL 11, setuptools 65; uv pip install the locked versions; alembic upgrade head
    test: ./scripts/test
  first_try: 0
  first_fault: Poetry 1.8 ran a module that Python 3.9 cannot parse
- repository: un33k/python-slugify
  commit: 7b6d5d96c1995e6dccb39a19a13ba78d7d0a3ee4
  shape: setup.py, test.py
  by_hand:
    passed: 82
    setup: uv pip install -e .
    test: python test.py
  first_try: 82
- repository: expressjs/cors
  commit: 5317ebe670db2aaebc1d496eb5d33493deefb3ed
  shape: npm with no lock, mocha
  by_hand:
    passed: 49
    setup: the packages that Maestro installed
    test: mocha --require test/support/env
  first_try: 49
- repository: reduxjs/redux-thunk
  commit: 184205d49f707c6f203269e0d39ad85824801816
  shape: Yarn 2+, vitest
  by_hand:
    passed: 17
    setup: Node 22; the packages that Maestro installed from the lock
    test: vitest --run --typecheck
  first_try: 8
  first_fault: it took a variable from a CI job that tests the packed build
- repository: elysiajs/elysia-cors
  commit: 58adc6030a3c790e2494e2e8bd45dd7938b9b024
  shape: bun
  by_hand:
    passed: 27
    setup: npm install elysia@1.4.4, as the index lacks the locked 1.4.0
    test: bun test
  first_try: 0
  first_fault: the index lacks elysia 1.4.0, which the manifest and the lock pin
- repository: unjs/ufo
  commit: 11308c0bb5cb4a4bc3bfcbdc5c03177b097423e6
  shape: pnpm, vitest
  by_hand:
    passed: 487
    setup: the packages that Maestro installed from the lock
    test: vitest run --typecheck
  first_try: 485
- repository: tj/connect-redis
  commit: 473bc4abdb5102e89482dc4904e3099009c7be1a
  shape: npm, Redis
  by_hand:
    passed: 4
    setup: redis-server on PATH; the packages that Maestro installed
    test: vitest run
  first_try: 0
  first_fault: vitest could not load Maestro's reporter
