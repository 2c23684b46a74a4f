"""Checks a tree's interfaces without running any of its code."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gates.contracts import REGISTRY
from gates.contracts.checks.callers import stranded_callers
from gates.contracts.checks.calls import Calls
from gates.contracts.checks.conformance import Conformance
from gates.contracts.checks.violations import Violation
from gates.contracts.schemas.compatibility import breaking_changes
from gates.contracts.schemas.schema import Terms
from gates.contracts.tree import InterfaceTree
from gates.core.context import GateContext

UNMOUNTED = "unmounted_router"


@dataclass
class Report:
    tree: InterfaceTree
    contracts: list[Terms]
    violations: list[Violation]
    known: list[Violation]  # violations that the base has too
    matched: int  # how many calls were checked against the routes
    unchecked: list[str]
    examples: int = 0  # how many examples were run

    def summary(self) -> str:
        traffic = self.tree.traffic
        counts = {"routes": len(traffic.routes), "calls checked": self.matched, "contracts": len(self.contracts)}
        counts |= {"examples run": self.examples, "unresolved": len(traffic.unresolved)}
        listed = ", ".join(f"{name}: {count}" for name, count in counts.items() if count or name == "routes")
        return f"{listed}; not checked: {', '.join(self.unchecked)}" if self.unchecked else listed


def check(ctx: GateContext) -> Report:
    contracts = [Terms.model_validate(each) for each in ctx.contracts]
    earlier = [terms.before for terms in contracts if terms.before]
    base = InterfaceTree(ctx.base, ctx.cache) if ctx.base else None
    tree = InterfaceTree(ctx.head, ctx.cache, base, ctx.changed if base else ())
    before = Calls(base, earlier) if base else None
    calls = Calls(tree, contracts, before)
    held = [Conformance(calls, terms) for terms in contracts]
    found = [*calls.violations(), *(each for one in held for each in one.violations()), *stranded_callers(tree)]
    found += _unmounted(tree)
    excused: list[str] = []
    if before and found:
        excused = [each.subject for each in (*before.violations(), *_departures(before, earlier))]
        # The base does not meet these terms either, so no changed file is blamed for them.
        unmet = {each.subject for each in _departures(before, contracts)}
        found = [replace(each, culprit="") if each.subject in unmet else each for each in found]
    report = Report(tree, contracts, [], [], len(calls.own), [each for one in held for each in one.unchecked])
    for violation in dict.fromkeys([*found, *_unversioned(contracts)]):
        (report.known if violation.subject in excused else report.violations).append(violation)
        if violation.subject in excused:
            excused.remove(violation.subject)
    return report


def _unmounted(tree: InterfaceTree) -> Iterator[Violation]:
    """A violation for each changed file that gains a router which no application includes.

    A router is not reported if code that could not be followed may include it.
    """
    if not tree.base:
        return
    old = {route.file for route in tree.base.traffic.unmounted}
    first = {route.file: route for route in reversed(tree.traffic.unmounted)}
    for file, route in first.items():
        if file in tree.changed and file not in old and f"*{route.path}" not in tree.traffic.blind:
            message = f"Nothing serves {route}: no application includes its router. Include or register the router."
            yield Violation(UNMOUNTED, file, route.line, message, file, file)


def _departures(calls: Calls, contracts: list[Terms]) -> Iterator[Violation]:
    return (violation for terms in contracts for violation in Conformance(calls, terms).violations())


def _unversioned(contracts: list[Terms]) -> Iterator[Violation]:
    """A violation for each contract whose interface has changed while its version has not."""
    for terms in contracts:
        if terms.before and terms.version <= terms.before.version and terms.interface != terms.before.interface:
            old, new = (each.interface.model_dump() for each in (terms.before, terms))
            changes = breaking_changes(old, new)
            if not changes and breaking_changes(new, old):
                changes = ["it promises more"]
            if changes:
                message = (
                    f"The {terms} has changed ({changes[0]}), but its version has not. "
                    f"Make it version {terms.before.version + 1}, with a line in its changelog."
                )
                yield Violation("unversioned_change", REGISTRY, 0, message, terms.id, REGISTRY, terms.owner)
