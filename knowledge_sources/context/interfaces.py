"""What the planner is shown of the interfaces that a repository has already."""

import re

from blackboard.model.contracts import Contract
from harness.actions.harness import Harness
from knowledge_sources.context.relevance import is_side_material
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work

_FEW_ROUTES = 5  # So few are all shown. Of more, only those that share a word with the requirement.
_ROUTES = 20
_SYMBOLS = 8
_FILES = 10


def existing_interfaces(work: Work, harness: Harness) -> str:
    """The contracts, the routes that share most words with the requirement, and the symbols that it speaks of."""
    from gates.contracts.schemas.shapes import brief
    from gates.contracts.sources import is_source
    from gates.contracts.symbols import exported_symbols
    from gates.contracts.tree import InterfaceTree

    wanted = _words(work.run.requirement)

    def distance(text: object) -> int:
        return -len(wanted & _words(str(text)))

    def is_spoken_of(name: str) -> bool:
        return bool(_words(name)) and _words(name) <= wanted

    with work.gate_environment.checkout(work.run.head) as checkout:
        tree = InterfaceTree(checkout, work.gate_environment.cache)
        own = [route for route in tree.traffic.routes if not is_side_material(route.file) or distance(route)]
        every = sorted(own, key=distance)
        routes = [route for route in every if len(every) <= _FEW_ROUTES or distance(route.located)][:_ROUTES]
        files = sorted(filter(is_source, checkout.files), key=distance)[:_FILES]
        symbols = [each for each in exported_symbols(tree.sources, files) if is_spoken_of(each.name)]
    lines = [
        route.located
        + "".join(f" {place} {brief(route.shapes[place])}" for place in route.shapes if brief(route.shapes[place]))
        for route in routes
    ]
    symbols.sort(key=lambda symbol: distance(symbol.name))
    # In a repository of a few files the planner has them all before it.
    lines += [f"{each.module}: {each.signature[:200]}" for each in symbols[:_SYMBOLS] if len(checkout.files) > _FILES]
    unlisted = len(every) - len(routes)
    return render("contract_interfaces", lines=lines, unlisted=unlisted, contracts=work.board.all(Contract))


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}", text)}
