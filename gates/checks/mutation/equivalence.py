"""Recognises mutants that no reasonable test could tell from the original."""

import ast
import codecs
import re
from contextlib import suppress

_REPORTING = re.compile(r"(.*\.)?_?(log|logger|logging|LOG|LOGGER)\.\w+|warnings\.warn")


def equivalent(original: str, mutant: str) -> bool:
    """Whether two functions differ only in logging, an error's wording, a cast's type or an encoding's spelling."""
    return ast.dump(_Blur().visit(ast.parse(original))) == ast.dump(_Blur().visit(ast.parse(mutant)))


class _Blur(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if _REPORTING.fullmatch(name):
            return ast.Constant(None)
        if name in ("cast", "typing.cast") and len(node.args) == 2:
            return self.visit(node.args[1])  # type: ignore[no-any-return]
        encodings = [keyword.value for keyword in node.keywords if keyword.arg == "encoding"]
        if name.endswith((".encode", ".decode")):
            encodings += node.args[:1]
        for argument in encodings:
            if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                with suppress(LookupError):
                    argument.value = codecs.lookup(argument.value).name
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = [ast.Constant(None) if _is_wording(each) else each for each in node.exc.args]
        return self.generic_visit(node)


def _is_wording(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
