"""Tells the user that a run has ended or needs them, through the command and webhook of the config."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any

import structlog
from redis import RedisError

from blackboard.errors import MaestroError
from blackboard.model.run import State
from blackboard.store.board import Blackboard
from controller.views.run_status import summarise
from controller.views.text.formatting import one_line
from knowledge_sources.settings import settings_of

_SECONDS = 10
_TOLD = ("run_id", "state", "cancelled", "reason", "branch", "commit", "epochs", "usage")

log = structlog.get_logger()


def notify(board: Blackboard) -> None:
    """Send each piece of news once, however often it is called. Never raises: a run does not fail for this."""
    try:
        run = board.run()
        if run.state.stopped:
            log.info("run_stopped", state=str(run.state))
        settings = settings_of(run).notify
        if not (settings.command or settings.webhook):
            return
        summary = summarise(board)
        news = {approval["id"] for approval in summary["approvals"]}
        if run.state.stopped and not (run.state is State.WAITING and news):
            news = {f"stop {run.ended}"}
        if not news or all(board.redis.smismember(board.key("notified"), list(news))):
            return
        message = _message(summary)
        if settings.command:
            _send(board, "command", lambda: _run_command(settings.command, message))
        if settings.webhook:
            _send(board, "webhook", lambda: _post(settings.webhook, message))
        board.write(lambda tx: tx.also("SADD", tx.key("notified"), *news))
    except (RedisError, MaestroError) as error:
        log.warning("notify_failed", cause=str(error))


def _message(summary: dict[str, Any]) -> dict[str, Any]:
    asks = [{name: each[name] for name in ("id", "agent", "question")} for each in summary["approvals"]]
    event = {State.DONE: "done", State.FAIL: "failed"}.get(summary["state"], "needs_person")
    said = {"done": "is done", "failed": "failed", "needs_person": "needs you"}[event]
    if summary["cancelled"]:
        said = "was cancelled"
    cause = summary["reason"] or f"{asks[0]['agent']} asks: {asks[0]['question']}" if asks else summary["reason"]
    text = f"Maestro run {summary['run_id']} {said} ({one_line(summary['requirement'], 80)}). {one_line(cause, 300)}"
    return {"event": event, "text": text, "approvals": asks} | {name: summary[name] for name in _TOLD}


def _send(board: Blackboard, way: str, send: Callable[[], None]) -> None:
    try:
        send()
    except (OSError, HTTPException, ValueError, subprocess.SubprocessError) as error:
        # An address may be a secret, and a ValueError quotes it.
        cause = f"notify.{way} is not valid. Check it in the config." if isinstance(error, ValueError) else str(error)
        board.log("NOTIFY", way, status="failed", error=cause)
    else:
        board.log("NOTIFY", way)


def _run_command(command: list[str], message: dict[str, Any]) -> None:
    """Run the user's notify command.

    The news comes on standard input and in variables, and is never part of the command line.
    """
    told = {f"MAESTRO_{name.upper()}": message[name] for name in ("event", "run_id", "state", "text")}
    subprocess.run(
        command,
        input=json.dumps(message).encode(),
        env=os.environ | told,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=_SECONDS,
        check=True,
    )


def _post(webhook: str, message: dict[str, Any]) -> None:
    address = os.path.expandvars(webhook)
    if not address.startswith(("http://", "https://")) or not address.isprintable() or " " in address:
        raise ValueError(address)
    # Chat services read <...> as a link or a mention.
    body = message | {"text": message["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    request = urllib.request.Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=_SECONDS).close()
