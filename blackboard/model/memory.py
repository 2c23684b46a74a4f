"""Agent memory: notes that last across steps, attempts and rollbacks, readable by all."""

from blackboard.model.entity import Entity


class Memory(Entity):
    """Its id is the agent's name."""

    kind = "memory"

    notes: dict[str, str] = {}  # by topic
