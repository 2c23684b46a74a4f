"""C and C++. They have no usual build or test command, so only their grammars are known."""

from gates.languages.base.toolchain import Toolchain


class CFamily(Toolchain):
    name = "c"
    suffixes = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")

    def grammar_of(self, path: str) -> str:
        return "tree_sitter_c" if path.endswith(".c") else "tree_sitter_cpp"


C = CFamily()
