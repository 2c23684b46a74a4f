"""The hooks with which React hands a client, or a function that calls one, to a component."""

import re

from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Scope, text
from gates.contracts.reading.values import UNKNOWN, External, Value


def _callback(call: Call) -> Value:
    call.scope.unit.walker.hand_over(call)
    return call.arg(0, default=UNKNOWN)


def _memoised(call: Call) -> Value:
    return call.scope.unit.walker.evaluator.call(call.arg(0), call.with_args())


def _provided(call: Call) -> Value:
    """The value that `useContext` returns, if the file that creates the context has exactly one provider for it."""
    context = call.arg(0)
    memo = call.scope.unit.walker.evaluator.memo
    if type(context) is not External or not (made := context.call) or not made.node.parent:
        return UNKNOWN
    if context not in memo:
        memo[context] = UNKNOWN
        unit = made.scope.unit
        name = re.escape(text(made.node.parent.child(0)))
        providers = list(re.finditer(rf"<{name}(?:\.Provider)?\s+value=\{{".encode(), unit.source))
        if len(providers) == 1:
            body = value = unit.root.named_descendant_for_byte_range(providers[0].end() - 1, providers[0].end())
            while body and body.type != "statement_block":
                body = body.parent
            unit.walker.statement(body, scope := Scope(unit, made.scope))
            memo[context] = scope.value(value and value.named_child(0))
    return memo[context]


REACT = Framework(
    "javascript", calls={"react.useCallback": _callback, "react.useMemo": _memoised, "react.useContext": _provided}
)
