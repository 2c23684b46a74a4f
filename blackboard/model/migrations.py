"""Fills in what an earlier format did not store. A field that is not named here takes its default."""

import json

# Format 1 marked these two facts only by a sentence in a message.
_UNDELIVERED = "\nThe branch could not be updated: "
_BUDGET_REFUSED = "and a person granted no more."


def migrate_run(fields: dict[str, str]) -> dict[str, str]:
    if "delivery_error" in fields:
        return fields
    _, sentence, cause = fields.get("reason", "").partition(_UNDELIVERED)
    return fields | {"delivery_error": sentence + cause}


def migrate_attempt(fields: dict[str, str]) -> dict[str, str]:
    if "budget_refused" in fields:
        return fields
    return fields | {"budget_refused": json.dumps(_BUDGET_REFUSED in fields.get("blocked", ""))}
