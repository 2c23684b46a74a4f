"""The JSON that the page reads, and the actions that it posts. All text in an answer is inert."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from redis import RedisError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from blackboard.coordination.leases import FOLLOWER, is_held
from blackboard.coordination.presence import present
from blackboard.documents import faults
from blackboard.errors import MaestroError, UsageError
from blackboard.model.run import Attempt
from blackboard.store.board import Blackboard
from controller.dashboard.run_actions import Answer, Message, NewRun, Publication, Resumption, Steering, Update
from controller.dashboard.screenshots import screenshot_route
from controller.dashboard.terminal_to_page import for_the_page, reworded
from controller.runs.cancel_and_resume import cancel_run
from controller.steering.tell import tell
from controller.views import report
from controller.views.diffs import changes, delivery, held_files
from controller.views.history.earlier_epoch import as_of
from controller.views.history.transcript import transcript
from controller.views.log_pages import Filter, backwards, is_problem, latest_cursor
from controller.views.run_list import Search, recent_runs, repositories
from controller.views.run_overview import overview
from controller.views.run_status import liveness, standing
from controller.views.text.excerpts import assertion_first
from controller.views.text.formatting import inert_data

Given = Mapping[str, Any]  # a request's query, or the JSON that it posts, and the parts of its path

_MAX_BODY = 2 * 2**20
_MAX_SEARCHED = 10_000  # log entries for one request


class _Choice(BaseModel):
    epoch: int | None = None
    attempt: str = ""


class _RunsPage(BaseModel):
    limit: int = Field(default=50, ge=1, le=5000)
    text: str = ""
    state: str = ""
    repo: str = ""


class _LogPage(BaseModel):
    epoch: int | None = None
    before: str = Field(default="", pattern=r"^(\d{1,18}-\d{1,18})?$")
    limit: int = Field(default=100, ge=1, le=5000)
    agent: str = ""
    type: str = ""
    task: str = ""
    text: str = ""
    problems: bool = False
    brief: bool = False


def routes(steering: Steering) -> list[Route]:
    def board(given: Given) -> Blackboard:
        return Blackboard.open(steering.redis, given["run"])

    def runs(given: Given) -> dict[str, Any]:
        page = _RunsPage.model_validate(given)
        return {
            "runs": recent_runs(steering.redis, page.limit, Search(page.text, page.state, page.repo)),
            "repo": str(steering.repo),
            "repositories": repositories(steering.redis),
        }

    def resume(given: Given) -> None:
        steering.resume(board(given), Resumption.model_validate(given))

    def told(given: Given) -> None:
        message = Message.model_validate(given)
        board(given).write(lambda tx: tell(tx, message.text, message.task))

    def continued(given: Given) -> None:
        steering.continue_run(board(given), Message.model_validate(given))

    def changed(given: Given) -> dict[str, Any]:
        choice = _Choice.model_validate(given)
        attempt = choice.attempt
        if attempt and choice.epoch is not None and not as_of(board(given), choice.epoch).find(Attempt, attempt):
            attempt = ""  # It was made after that epoch.
        return changes(board(given), choice.epoch, attempt)

    run = "/api/runs/{run}"
    return [
        _route("GET", "/api/runs", runs),
        _route("GET", "/api/workers", lambda _: [each.model_dump() for each in present(steering.redis)]),
        _route("GET", run, lambda given: _overview(board(given), _Choice.model_validate(given).epoch)),
        _route("GET", f"{run}/pulse", lambda given: _pulse(board(given))),
        _route("GET", f"{run}/log", lambda given: _log(board(given), _LogPage.model_validate(given))),
        _route("GET", f"{run}/changes", changed),
        _route("GET", f"{run}/transcripts/{{job}}", lambda given: transcript(board(given), given["job"])),
        _route("GET", f"{run}/report", lambda given: _reports(board(given))),
        screenshot_route(steering.redis),
        _route("POST", "/api/runs", lambda given: {"run_id": steering.submit(NewRun.model_validate(given))}),
        _route("POST", f"{run}/decide", lambda given: steering.decide(board(given), Answer.model_validate(given))),
        _route("POST", f"{run}/cancel", lambda given: cancel_run(board(given))),
        _route("POST", f"{run}/resume", resume),
        _route("POST", f"{run}/tell", told),
        _route("POST", f"{run}/continue", continued),
        _route("POST", f"{run}/update", lambda given: steering.update(board(given), Update.model_validate(given))),
        _route("POST", f"{run}/pr", lambda given: steering.publish(board(given), Publication.model_validate(given))),
    ]


def _route(method: str, path: str, answer: Callable[[Given], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        given = {**(await _posted(request) if method == "POST" else request.query_params), **request.path_params}
        return await run_in_threadpool(lambda: JSONResponse(inert_data(answer(given))))

    return Route(path, endpoint, methods=[method])


async def _posted(request: Request) -> Given:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_BODY:
            raise UsageError(f"The request is longer than the limit of {_MAX_BODY:,} bytes.")
    return _Posted.model_validate_json(body or "{}").model_dump()


class _Posted(BaseModel, extra="allow"):
    """Any JSON object."""


def _overview(board: Blackboard, epoch: int | None) -> dict[str, Any]:
    run = reworded(overview(board, epoch))
    for approval in run["approvals"]:
        approval["files"] = held_files(approval["detail"])
    if epoch is None:
        delivered = delivery(board)
        run["delivery"] = delivered | {"problem": for_the_page(delivered["problem"])}
        run["standing"] = standing(run | {"delivery_error": delivered["problem"]})
        run["followed"] = is_held(board, FOLLOWER)
    return run


def _pulse(board: Blackboard) -> list[object]:
    """A value that changes whenever there is something new to show."""
    return [latest_cursor(board), liveness(board, board.run()), is_held(board, FOLLOWER)]


def _log(board: Blackboard, page: _LogPage) -> dict[str, Any]:
    """One page of the log, newest first. `before` is where to go on, or empty at the start of the log."""
    wanted = Filter(page.agent, page.type.split(), page.task, page.text, page.problems, page.brief)
    found = []
    for searched, event in enumerate(islice(backwards(as_of(board, page.epoch), page.before), _MAX_SEARCHED), 1):
        if wanted.keeps(board, event):
            found.append(event.model_dump() | {"problem": is_problem(event), "error": assertion_first(event.error)})
        if len(found) == page.limit or searched == _MAX_SEARCHED:
            return {"events": found, "before": event.cursor}
    return {"events": found, "before": ""}


def _reports(board: Blackboard) -> dict[str, str]:
    facts = report.report(board)
    return {"markdown": report.as_markdown(facts), "html": report.as_html(facts)}


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        error = UsageError(next(faults(error))[1])
    text = f"Redis failed: {error}" if isinstance(error, RedisError) else for_the_page(str(error))
    return JSONResponse(inert_data({"error": text}), 400 if isinstance(error, UsageError) else 503)


ERRORS: dict[Any, Any] = dict.fromkeys([MaestroError, OSError, RedisError, ValidationError], _explain)
