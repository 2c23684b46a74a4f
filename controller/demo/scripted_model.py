"""A scripted stand-in for a model: an OpenAI-compatible server on loopback, for the demo, tests and benchmarks."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

MODEL = "openai/scripted"

Json = dict[str, Any]


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Verbatim:
    """A whole response, in any provider's format. With no body, the connection is dropped."""

    body: Json | None
    status: int = 200


Answer = Json | HttpError | Verbatim
"""An assistant message, or what a server does instead."""

Script = Callable[[Json], Answer]


def call(tool: str, /, **arguments: Any) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"type": "function", "function": function}]}


def by_opening(parts: Mapping[str, Sequence[Answer | Script]]) -> Script:
    """Picks the first part whose key stands in the conversation's opening, and gives its replies in turn.

    The last reply is repeated. A script has no state, so a takeover gets the same answers.
    """

    def answer(request: Json) -> Answer:
        for opening, rest in _openings(request["messages"]):
            step = sum(message["role"] == "assistant" for message in rest)
            for key, replies in parts.items():
                if key in opening:
                    reply = replies[min(step, len(replies) - 1)]
                    return reply(request) if callable(reply) else reply
        return HttpError(400, "the script has no part for this conversation")

    return answer


def _openings(messages: list[Json]) -> Iterator[tuple[str, list[Json]]]:
    """Each with the messages after it. Where a planner goes on to its one task, the result that says so comes first."""
    for index, message in enumerate(messages):
        if message["role"] == "tool" and "\n# Your task: " in str(message["content"]):
            yield str(message["content"]), messages[index:]
    yield "\n".join(message["content"] for message in messages[:2]), messages


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class ScriptedModel:
    def __init__(self, script: Script, delay: float = 0) -> None:
        self.requests: list[Json] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers["content-length"]))
                model.requests.append(request := json.loads(raw))
                number = len(model.requests)
                answer = script(request)
                time.sleep(delay)
                if isinstance(answer, HttpError):
                    self._send(answer.status, {"error": {"message": answer.message}}, answer.headers)
                elif not isinstance(answer, Verbatim):
                    completion = _completion(number, answer, len(raw) // 4)
                    if request.get("stream"):
                        self._write(200, _as_stream(completion), {"content-type": "text/event-stream"})
                    else:
                        self._send(200, completion, {})
                elif answer.body is None:
                    self.close_connection = True
                else:
                    self._send(answer.status, answer.body, {})

            def _send(self, status: int, body: Json, headers: dict[str, str]) -> None:
                self._write(status, json.dumps(body).encode(), {"content-type": "application/json", **headers})

            def _write(self, status: int, data: bytes, headers: dict[str, str]) -> None:
                self.send_response(status)
                for name, value in {"content-length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def handle(self) -> None:
                with suppress(ConnectionError):  # the worker was killed
                    super().handle()

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _completion(number: int, message: Json, read: int) -> Json:
    calls = [{"id": f"call_{number}_{index}", **each} for index, each in enumerate(message.get("tool_calls") or [])]
    written = len(json.dumps(message)) // 4
    choice = {
        "index": 0,
        "finish_reason": "tool_calls" if calls else "stop",
        "message": {"role": "assistant", **message, "tool_calls": calls or None},
    }
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {
        "id": f"scripted-{number}",
        "object": "chat.completion",
        "model": "scripted",
        "choices": [choice],
        "usage": usage,
    }


def _as_stream(completion: Json) -> bytes:
    """The whole reply as one server-sent event."""
    (choice,) = completion["choices"]
    calls = [{"index": index, **each} for index, each in enumerate(choice["message"]["tool_calls"] or [])]
    delta = choice["message"] | {"tool_calls": calls or None}
    choices = [{"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}]
    chunk = completion | {"object": "chat.completion.chunk", "choices": choices}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
