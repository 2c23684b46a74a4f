"""Serves the screenshots of a run's walk-throughs."""

import base64
import binascii

from redis import Redis
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from blackboard.store.board import Blackboard
from blackboard.store.screenshots import read_screenshot


def screenshot_route(redis: Redis) -> Route:
    def endpoint(request: Request) -> Response:
        board = Blackboard.open(redis, request.path_params["run"])
        try:
            picture = base64.b64decode(read_screenshot(board, request.path_params["id"]).encode())
        except binascii.Error:  # An imported run may hold anything.
            picture = b""
        if not picture:
            return PlainTextResponse("This run has no such screenshot.", 404)
        return Response(picture, media_type="image/jpeg")

    return Route("/api/runs/{run}/screenshots/{id}", endpoint)
