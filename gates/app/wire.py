"""Holds the exchanges that a page made against the contracts' shapes, and says which side departs."""

from collections.abc import Callable
from urllib.parse import parse_qs

from pydantic import BaseModel

from gates.app.masking import Mask
from gates.contracts.checks.http_examples import parsed
from gates.contracts.http.paths import outline
from gates.contracts.http.route_matching import Server
from gates.contracts.schemas.schema import Endpoint, Terms, fault_in
from gates.contracts.surface import HttpCall, Route, Shape
from harness.environment.app.player.requests import MAX_BODY_BYTES
from harness.environment.app.visit import HttpExchange


class Departure(BaseModel):
    contract: str  # its id
    endpoint: str
    by_provider: bool  # or else by the consumer
    message: str

    @property
    def key(self) -> tuple[str, str, bool]:
        return self.contract, self.endpoint, self.by_provider


class WireReport(BaseModel):
    departures: list[Departure] = []
    contracts: list[str] = []  # the ids of those whose endpoints were called
    checked: list[str] = []  # the endpoints whose answers were found to fit
    was_refused: bool = False  # the app answered a page, or a call under contract, with an error


def check_wire(
    exchanges: list[HttpExchange], contracts: list[Terms], mask: Mask, routes: Callable[[], list[Route]]
) -> WireReport:
    """`routes` gives those that extraction finds. `/users/me` is not held to `/users/{id}` if it has its own."""
    promised = {endpoint.key: (endpoint, terms) for terms in contracts for endpoint in terms.interface.endpoints}
    server = Server(endpoint.route() for endpoint, _ in promised.values())
    report = WireReport(was_refused=any(each.is_page and each.status >= 400 for each in exchanges))
    for exchange in exchanges:
        call = HttpCall(exchange.method, exchange.path, "", 0)
        if exchange.is_page or not (route := server.serving(call, exchange.path)):
            continue
        own = f"{exchange.method} {outline(exchange.path)}"
        if own not in promised and any(own == f"{each.method} {outline(each.path)}" for each in routes()):
            continue
        endpoint, terms = promised[f"{route.method} {outline(route.path)}"]
        report.contracts = list(dict.fromkeys([*report.contracts, terms.id]))
        report.was_refused |= exchange.status >= 400
        request_fault = _request_fault(endpoint, exchange)
        if fault := request_fault or _response_fault(endpoint, exchange):
            side = "The page's request" if request_fault else "The server's response"
            message = f"{side} departs from {endpoint} in the {terms}: {mask(fault)}\n{mask.exchange(exchange)}"
            found = Departure(contract=terms.id, endpoint=str(endpoint), by_provider=not request_fault, message=message)
            if all(each.key != found.key for each in report.departures):
                report.departures.append(found)
        elif exchange.status < 300 and exchange.response is not None and str(endpoint) not in report.checked:
            report.checked.append(str(endpoint))
    return report


def _request_fault(endpoint: Endpoint, exchange: HttpExchange) -> str:
    if missing := _missing(endpoint.shapes.get("query", {}), exchange.url.partition("?")[2]):
        return f"the query lacks {missing}"
    shape = endpoint.shapes.get("request", {})
    kind = exchange.headers.get("content-type", "")
    is_unseen = "multipart" in kind or (kind and not exchange.request) or len(exchange.request) >= MAX_BODY_BYTES // 4
    if not shape or is_unseen:  # The browser does not tell what a file or a stream holds.
        return ""
    if "urlencoded" in kind or not exchange.request:
        missing = _missing(shape, exchange.request)
        return missing and f"the body lacks {missing}"
    return fault_in(parsed(exchange.request), shape)


def _response_fault(endpoint: Endpoint, exchange: HttpExchange) -> str:
    if exchange.status >= 500:
        return "it fails on a request that fits"
    if exchange.status >= 300 or exchange.status == 204 or exchange.method == "HEAD" or exchange.response is None:
        return ""
    return fault_in(parsed(exchange.response), endpoint.shapes.get("response", {}))


def _missing(shape: Shape, encoded: str) -> str:
    """The required fields that a query or form lacks. Its values are all text, so their types say nothing."""
    given = parse_qs(encoded, keep_blank_values=True)
    return ", ".join(name for name in shape.get("required", ()) if name not in given)
