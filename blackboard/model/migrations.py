"""Fills in what an earlier format did not store. A field that is not named here takes its default."""

import json

# Format 1 marked these facts only by a sentence in a message.
_UNDELIVERED = "\nThe branch could not be updated: "
_CANCELLED = "Cancelled."
_BUDGET_REFUSED = "and a person granted no more."
_AT_CAP = "The cap of $"


def migrate_run(fields: dict[str, str]) -> dict[str, str]:
    reason, sentence, cause = fields.get("reason", "").partition(_UNDELIVERED)
    return {"delivery_error": sentence + cause, "cancelled": json.dumps(reason == _CANCELLED)} | fields


def migrate_job(fields: dict[str, str]) -> dict[str, str]:
    if "at_cap" in fields:
        return fields
    return fields | {"at_cap": json.dumps(fields.get("error", "").startswith(_AT_CAP))}


def migrate_attempt(fields: dict[str, str]) -> dict[str, str]:
    if "budget_refused" in fields:
        return fields
    return fields | {"budget_refused": json.dumps(_BUDGET_REFUSED in fields.get("blocked", ""))}
