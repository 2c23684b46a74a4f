"""The rules for recorded traffic: which side departs, and what is masked. Nothing is run here."""

import json

import pytest

from gates.app.masking import Mask
from gates.app.wire import check_wire
from gates.contracts.schemas.schema import Terms
from gates.contracts.surface import Route
from harness.environment.app.visit import HttpExchange, Visit, VisitPlan

ENDPOINT = {"method": "PUT", "path": "/users/{id}", "query": {"v": "int"}, "request": {"age": "int"}}
TERMS = Terms.model_validate({"id": "users", "schema": {"endpoints": [ENDPOINT | {"response": {"id": "int"}}]}})
FITS = {"method": "PUT", "url": "/users/7?v=1", "request": '{"age": 3}', "status": 200, "response": '{"id": 7}'}
FORM = {"content-type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("exchange", "fault"),
    [
        ({}, ""),
        ({"status": 404, "response": "gone"}, ""),
        ({"status": 204, "response": ""}, ""),
        ({"response": None}, ""),
        ({"response": "<html>", "is_page": True}, ""),
        ({"url": "/users/me", "response": "[]"}, ""),
        ({"method": "GET", "response": "[]"}, ""),
        ({"headers": FORM, "request": "age=3"}, ""),
        ({"response": "<html>"}, "The server's response"),
        ({"response": '{"userId": 7}'}, "The server's response"),
        ({"status": 500}, "The server's response"),
        ({"status": 500, "request": '{"years": 3}'}, "The page's request"),
        ({"headers": FORM, "request": "years=3"}, "The page's request"),
        ({"url": "/users/7"}, "The page's request"),
        ({"request": ""}, "The page's request"),
    ],
)
def test_which_side_departs(exchange, fault):
    report = check_wire([HttpExchange(**FITS | exchange)], [TERMS], Mask([]), lambda: [Route("PUT", "/users/me")])
    assert "".join(each.message.partition(" departs")[0] for each in report.departures) == fault


def test_a_secret_is_masked_in_each_spelling_and_before_a_body_is_cut():
    token = "t" * 900
    exchange = HttpExchange(
        method="POST",
        url="/login?api_key=k%2F123",
        headers={"authorization": "Bearer from-header"},
        cookies=["sid=from-cookie"],
        request="user=shop&password=a%26b+c",
        status=200,
        response=json.dumps({"token_type": "bearer", "refresh": {"token": token}}),
    )
    mask = Mask.of(Visit(answers=[exchange]), VisitPlan(), {"SECRET_KEY": "from-env", "NAME": "shop"})
    assert mask.exchange(exchange) == (
        "POST /login?api_key=[masked] with user=shop&password=[masked] "
        'gave 200 {"token_type": "bearer", "refresh": {"token": "[masked]"}}'
    )
    assert mask("from-header from-cookie from-env a&b c") == "[masked] [masked] [masked] [masked]"
