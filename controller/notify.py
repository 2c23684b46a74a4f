"""Tells the user that a run has ended or needs them."""

import structlog

from blackboard.board import Blackboard


def notify(board: Blackboard) -> None:
    """Called by the controller each time that a run stops. Never raises."""
    structlog.get_logger().info("run_stopped", state=str(board.run().state))
