"""One start of the app: what is to be done with it, and what came of that."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

Step = dict[str, Any]
"""One step of a walk-through as a plan has it, such as `{"click": "Update"}`."""

_JPEG_IN_BASE64 = r"^(/9j/[A-Za-z0-9+/]*={0,2})?$"


class HttpRequest(BaseModel):
    method: str
    url: str  # the path and query
    headers: dict[str, str] = {}
    body: str = ""
    anonymous: bool = False  # it is sent without the login's token and cookies


class LoginRequest(HttpRequest):
    token: str = ""  # the field of the response that holds it, as a dotted path


class StubAnswer(BaseModel):
    """One example of an endpoint, to be served in its provider's place."""

    method: str
    pattern: str  # a regular expression for the endpoint's paths
    url: str
    request: Any = None
    status: int
    response: Any = None


class VisitPlan(BaseModel):
    """With nothing in it, the app is only started."""

    login: LoginRequest | None = None
    requests: list[HttpRequest] = []
    launches_browser: bool = False
    steps: list[Step] = []
    looks: bool = True  # whether the page's tree and screenshot are wanted
    stubs: list[StubAnswer] = []


class HttpExchange(BaseModel):
    """A request and its answer, with their secrets still in them."""

    method: str
    url: str
    is_page: bool = False  # the browser loaded it as a document
    headers: dict[str, str] = {}  # of the request
    request: str = ""
    status: int  # 0 if there was no answer
    error: str = ""  # why there was none
    response: str | None = None  # None if it is too large, or could not be read
    response_type: str = ""
    cookies: list[str] = []  # that the response set, as name=value

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]


class Walk(BaseModel):
    failure: str = ""
    address: str = ""  # of the page at its end
    tree: str = ""  # that page's accessibility tree
    screenshot: Annotated[str, Field(pattern=_JPEG_IN_BASE64, max_length=270_000)] = ""
    cookies: list[str] = []  # their values, to be masked
    console: list[str] = []  # errors
    failed_requests: list[str] = []
    exchanges: list[HttpExchange] = []


class Visit(BaseModel):
    obstacle: str = ""  # why this machine could not try the app
    browser_failure: str = ""
    started: bool = False
    start_failure: str = ""
    answers: list[HttpExchange] = []  # to the login, if there is one, and then to each request
    walk: Walk | None = None
    output: str = ""  # of the app's processes
