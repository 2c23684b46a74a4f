"""Extends a task's scope, by leave of the critic or, where there is none, of a person."""

from dataclasses import dataclass

from blackboard.model.jobs import Decision
from blackboard.model.run import Attempt
from blackboard.store.transaction import Transaction
from harness.git.patterns import valid_pattern
from harness.policy.validator import Refused, Validator
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.rulings.questions import AwaitsCritic, ScopeRequest, has_critic

MAX_PATHS = 20


def granted_to(work: Work, task: str) -> list[str]:
    approved = [each for each in work.board.all(ScopeRequest) if each.decision is Decision.APPROVED]
    return sorted({path for request in approved if request.task == task for path in request.paths})


@dataclass(frozen=True)
class ScopeRequests:
    work: Work
    attempt: Attempt
    validator: Validator

    def request_scope(self, paths: list[str], reason: str) -> str:
        """Ask for leave to write paths outside your scope, if the task cannot be done without. Ask for few."""
        if not 0 < len(paths) <= MAX_PATHS or not reason.strip():
            raise Refused(f"Name 1 to {MAX_PATHS} paths, and say why the task needs them.")
        for path in paths:
            try:
                valid_pattern(path)
            except ValueError as error:
                raise Refused(f"{path!r} is no path pattern. Write it as in a .gitignore file.") from error
        if all(self.validator.on_path(path).effect == "allowed" for path in paths):
            return "You may write these."
        if objection := self.extend(paths, reason[:2000]):
            self.work.journal.defer(lambda tx: setattr(tx.get(Attempt, self.attempt.id), "blocked", objection))
            raise Refused(f"{objection} Do what can be done within your scope, and say in your summary what is left.")
        return f"Granted. You may now also write: {', '.join(paths)}."

    def extend(self, paths: list[str], why: str) -> str:
        """Let the validator allow these paths. Returns the objection, if there is one."""
        paths = sorted({path.strip().removeprefix("./") for path in paths})
        task = self.attempt.task
        for path in paths:
            if denial := self.validator.denial(path):
                return f"The scope cannot be extended to {path}: nobody can override the rule {denial.rule}."
            if ".." in path.split("/") or path.startswith("~/") or not path or not path.isprintable():
                return f"The scope cannot be extended to {path!a}: it is no path in the repository."
        id = ScopeRequest.id_of(task, paths)
        request = self._ruled(ScopeRequest(id=id, task=task, attempt=self.attempt.id, paths=paths, why=why))
        if request.decision is not Decision.APPROVED:
            return f"The request to write {', '.join(paths)} was rejected: {request.reason}"
        self.validator.granted.extend([path for path in paths if path not in self.validator.granted])
        return ""

    def _ruled(self, new: ScopeRequest) -> ScopeRequest:
        work = self.work
        paths = ", ".join(new.paths)
        new.unheard = "" if has_critic(work.settings) else "it is off, or has no model"

        def post(tx: Transaction) -> ScopeRequest:
            if not tx.find(ScopeRequest, new.id):
                tx.log("SCOPE_REQUEST", new.task, note=f"{paths}: {new.why}")
            return tx.ensure(new)

        request = work.board.write(post)
        if request.awaits_critic:
            raise AwaitsCritic(request)
        if request.decision is not Decision.PENDING:
            return request
        detail = f"{request.why}\n\nThe critic did not rule: {request.unheard}"
        approval = work.ask(f"May {new.task} also write {paths}?", detail)

        def record(tx: Transaction) -> ScopeRequest:
            ruled = tx.get(ScopeRequest, new.id)
            ruled.decision = approval.decision
            ruled.reason = approval.answer or "A person decided so."
            tx.log("SCOPE_RULING", new.task, status=ruled.decision.lower(), note=ruled.reason)
            return ruled

        return work.board.write(record)
