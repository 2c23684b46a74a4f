"""What the user adds to a run after its start: instructions, further rounds of work, and a pull request."""

from pydantic import BaseModel

from blackboard.model.entity import Entity, Word


class InstructionKind(Word):
    TOLD = "TOLD"  # by `maestro tell`
    REQUEST = "REQUEST"  # it began a round
    NOTE = "NOTE"  # on an approval or a rejection
    RULING = "RULING"  # the note on a person's ruling. It is first of all that ruling's reason, so it reopens no task


class Instruction(BaseModel):
    """It binds as the requirement does. Its number is its place in `Run.instructions`, from 1."""

    kind: InstructionKind
    text: str
    tasks: list[str] = []  # that it is for; with none, it is for whoever it concerns
    material: str = ""  # that explains it, such as a failed check's output. It instructs nobody
    epoch: int = 0  # the run's, when it was given
    origin: str = ""  # the id of the approval, or the key of the comment or check, that it came from


class Round(BaseModel):
    """Further work on a run that had ended, begun by `continue` or `update`."""

    epoch: int  # the last one before it
    plans: int  # made before it
    base: str  # the run's, before it
    start: str  # the commit on the branch as it began
    added_commits: list[str] = []  # that people had added to the branch
    added_files: list[str] = []  # that those changed
    by_follower: bool = False


class PendingMerge(BaseModel):
    """The merge of a new base into the branch, from `update` until its epoch lands.

    Its attempts start from the new base and hold all of the branch's change, so gates compare with the right tree.
    """

    task: str
    source: str  # the new base, as the user named it
    earlier_base: str
    parents: list[str]  # of the merge commit
    commit: str  # git's merge, with its conflict markers, as a child of the new base
    changed: list[str]  # by that commit
    conflicts: list[str]
    started: bool = False  # an attempt has begun from `commit`


class PullRequest(Entity):
    """What has been pushed and posted for a run."""

    kind = "pull_request"

    id: str = "own"
    pushed: str = ""  # recorded before the push, so that a crash cannot make it look like somebody else's commit
    number: int = 0
    url: str = ""
    draft: bool = False
    described: str = ""  # a digest of the body that was last posted
    answered: list[str] = []  # the marks of the replies that were posted

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.kind
