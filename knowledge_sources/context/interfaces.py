"""What the planner is shown of the interfaces that a repository has already."""

import re

from blackboard.model.contracts import Contract
from knowledge_sources.context.briefing import Briefing
from knowledge_sources.context.relevance import is_side_material
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work

_FEW_ROUTES = 5  # So few are all shown. Of more, only those that share a word with the requirement.
_ROUTES = 20
_SYMBOLS = 8
_FILES = 10
_START_OF_A_SIGNATURE = 100  # characters. The map cuts a longer one short.


def existing_interfaces(work: Work, briefing: Briefing) -> str:
    """The contracts, the routes that share most words with the requirement, and the symbols that it speaks of.

    Symbols that the briefing shows already are left out.
    """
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
    shown = render("briefing", briefing=briefing)
    unshown = [each for each in symbols[:_SYMBOLS] if each.signature[:_START_OF_A_SIGNATURE] not in shown]
    lines += [f"{each.module}: {each.signature[:200]}" for each in unshown if briefing.all_files is None]
    unlisted = len(every) - len(routes)
    return render("contract_interfaces", lines=lines, unlisted=unlisted, contracts=work.board.all(Contract))


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}", text)}
