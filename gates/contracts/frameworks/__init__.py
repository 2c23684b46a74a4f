"""The web frameworks and HTTP clients that extraction knows. Each has one module, and a row in FRAMEWORKS."""

from gates.contracts.frameworks import (
    axios,
    django,
    express,
    fastapi,
    fetch,
    flask,
    generated,
    httpx,
    react,
    requests,
    rest_framework,
    superagent,
)

FRAMEWORKS = [
    fastapi.FASTAPI,
    flask.FLASK,
    django.DJANGO,
    rest_framework.REST_FRAMEWORK,
    express.EXPRESS,
    fetch.FETCH,
    axios.AXIOS,
    react.REACT,
    superagent.SUPERAGENT,
    requests.REQUESTS,
    httpx.HTTPX,
    generated.SCRIPTS,
    generated.PYTHON,
]
