"""What proof found: for each task, and for each expectation that changed."""

from pydantic import BaseModel


class TaskProof(BaseModel):
    task: str
    standing: str  # proved, exempt, unproved, only_tests or unchanged
    proof: list[str] = []  # tests and criteria that fail on the old code, and depend on what the new code does
    unproven: list[str] = []  # files
    why: str = ""  # it is not proved
    offers_tests: bool = False
    untested_functions: list[str] = []
    not_checked: list[str] = []
    provisional: bool = False  # other tasks have yet to land, so it is judged again with them
    reminder: str = ""  # what its author is told, once, before it lands
    allowed_by: str = ""  # who found that no test could have told
    reason: str = ""  # theirs


class ChangedExpectation(BaseModel):
    id: str  # of the test
    path: str
    what: str
    old: str = ""
    new: str = ""
    files: list[str] = []  # the data and helpers that were rewritten with it
    is_update: bool = False  # the test is as strict as it was, and its old self fails on the new code
    fingerprint: str = ""
    allowed_by: str = ""  # the plan, or who ruled that the requirement demands it
    reason: str = ""
