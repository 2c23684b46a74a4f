"""Turns what happens on a pull request into instructions, and answers each comment once it is dealt with."""

import re
from functools import partial

from blackboard.model.run import Attempt, Epoch, EpochOutcome, State
from blackboard.model.steering import Instruction, InstructionKind, PullRequest
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.forge.issues import visible
from controller.forge.protocol import Comment
from controller.forge.pull_request import recorded
from controller.forge.remote import Remote
from controller.steering.tell import MAX_INSTRUCTION
from controller.views.text.markdown import as_text
from gates.checks.secrets.masking import masked
from knowledge_sources.prompting import cut, render

# Our replies are known by their last line, and not by their account, which may be the user's own. A quote of one has
# the mark behind a `>`.
_OWN = re.compile(r"(?:\A|\n)<!-- maestro (\S+) -->\s*\Z")
_COMMENT_KEYS = ("comment-", "review-", "line-")
_MATERIAL = 8000  # characters


class Feedback:
    def __init__(self, board: Blackboard, remote: Remote, number: int) -> None:
        self._board = board
        self._remote = remote
        self._number = number
        self._ignored: set[str] = set()  # the keys of comments by people with no write access

    def new_instructions(self, commit: str) -> list[Instruction]:
        """An instruction for each comment, and each failed check of this commit, that no round was started for."""
        forge = self._remote.forge
        known = {each.origin for each in self._board.run().instructions}
        found = []
        for comment in sorted(self._comments(), key=lambda each: each.changed):
            if comment.key in known | self._ignored or _OWN.search(comment.body) or not visible(comment.body):
                continue
            if comment.author and forge.may_write(comment.author):
                text = render("review_comment", body=cut(visible(comment.body), MAX_INSTRUCTION), comment=comment)
                found.append(self._instruction(comment.key, text, comment.hunk))
            else:
                self._ignored.add(comment.key)
        for check in forge.failed_checks(commit):
            if (key := f"check-{commit}-{check.name}") not in known:
                name = re.sub(r"[^\w ./:()-]", "", check.name)[:100]  # Its name may come from a workflow's data.
                found.append(self._instruction(key, render("failed_check", name=name, commit=commit), check.output))
        return found

    def answer(self) -> None:
        """Reply to each comment that a round was started for. One that failed at first is answered again when DONE."""
        run = self._board.run()
        outcome = "done" if run.state is State.DONE else "failed"
        answered = recorded(self._board).answered
        due = [
            each
            for each in run.instructions
            if each.origin.startswith(_COMMENT_KEYS)
            if f"{each.origin}:done" not in answered and f"{each.origin}:{outcome}" not in answered
        ]
        comments = {each.key: each for each in self._comments()} if due else {}
        posted = {own[1] for each in comments.values() if (own := _OWN.search(each.body))}
        for instruction in due:
            mark = f"{instruction.origin}:{outcome}"
            comment = comments.get(instruction.origin)  # It may have been deleted.
            if comment and mark not in posted:
                link = "" if comment.path else f"On [this comment]({comment.url}): "
                body = f"{link}{self._result(instruction)}\n\n<!-- maestro {mark} -->"
                self._remote.forge.reply(self._number, comment, body)
            self._board.write(partial(_record_reply, mark=mark))

    def _result(self, instruction: Instruction) -> str:
        board = self._board
        run = board.run()
        clean = self._remote.without_secrets
        if run.state is not State.DONE:
            reason = as_text(clean(run.reason.partition("\n")[0]))
            return f"This is not done. {reason} The description says why. Reply with advice to go on."
        lines = []
        for epoch in board.all(Epoch):
            if int(epoch.id) > instruction.epoch and epoch.outcome is EpochOutcome.COMMITTED:
                attempts = board.many(Attempt, [epoch.attempts[task] for task in epoch.merged_tasks])
                subjects = [each.commit_message.partition("\n")[0] for each in attempts if each.changed]
                lines += [f"{epoch.merged} ({as_text(clean('; '.join(subjects)))})"] if subjects else []
        if not lines:
            return "No change was found to be needed for this."
        return f"Dealt with in {', '.join(lines)}. The branch has passed its checks again."

    def _comments(self) -> list[Comment]:
        return [*self._remote.forge.comments(self._number), *self._remote.forge.review_comments(self._number)]

    def _instruction(self, key: str, text: str, material: str) -> Instruction:
        clean = self._remote.without_token
        shown = cut(masked(clean(material)), _MATERIAL)
        return Instruction(kind=InstructionKind.REQUEST, origin=key, text=clean(text), material=shown)


def _record_reply(tx: Transaction, mark: str) -> None:
    tx.ensure(PullRequest()).answered.append(mark)
    tx.log("PULL_REQUEST", mark.partition(":")[0], note="answered")
