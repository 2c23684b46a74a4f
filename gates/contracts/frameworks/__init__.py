"""One file for each framework, and one row here."""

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
