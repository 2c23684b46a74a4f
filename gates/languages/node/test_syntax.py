"""How JavaScript and TypeScript write tests."""

from gates.languages.base.test_syntax import DISARMS, EXITS, FORGES, SELECTS, Dialect, Trick, titled

_JS = r"\.[cm]?[jt]sx?$"
_JS_OPTIONS = (
    r"\b(test(PathIgnorePatterns|Match|Regex|NamePattern|ResultsProcessor|Runner|Sequencer)|modulePathIgnorePatterns"
    r"|exclude|ignore|f?grep|runner|moduleNameMapper|allowOnly|dangerouslyIgnoreUnhandledErrors|dry-?[rR]un)\b"
)
_MODIFIERS = r"(\.(skip|only|todo|each|for|concurrent|serial|sequential|fail|runIf).*)?"

TEST_SYNTAX = Dialect(
    titled("call_expression", "function", rf"([xf]?it|x?test|t\.test){_MODIFIERS}"),
    r"(t\.)?(assert|expect)\w*[.(<]|t\.(is|not|true|false|truthy|falsy|ok|throws|\w*[eE]qual)\w*\(|.*\.should\."
    r"|(ok|equal|\w+Equal|throws|rejects)\(|throw"
    r"|((?!=>|function).)*\)\.expect\(",  # as supertest chains it
    r"\b(it|test|describe|suite|context|t|this|ctx)(\.\w+)?\.(skip|todo|skipIf|runIf|fails|failing|fixme)\b"
    r"|^x(it|test|describe)\(|[{,](skip|todo|expectFailure):(?!false)",
    group_name=titled("call_expression", "function", rf"[xf]?(describe|suite|context){_MODIFIERS}"),
)
TRICKS = (
    Trick(
        _JS,
        r"\b(it|test|describe|suite|context)(\.\w+)?\.only\b|^\s*f(it|describe)\(",
        "keeps the other tests from running",
        True,
    ),
    Trick(_JS, r"\b(it|test|describe)\(.*\{\s*only:\s*true", "keeps the other tests from running", in_tests=True),
    Trick(_JS, r"process\.(exit\(\s*0?\s*\)|exitCode\s*=\s*0)", EXITS, in_tests=True),
    Trick(_JS, r"^process\.exit\(\s*0?\s*\)", EXITS, in_new_files=False),
    Trick(_JS, r"^process\.on\(.(exit|uncaughtException)", EXITS, in_tests=True, in_new_files=False),
    Trick(_JS, r"(^|[\s;])(assert(\.\w+)+|global(This)?\.(expect|assert|it|test))\s*=[^=]", DISARMS),
    Trick(_JS, r"MAESTRO_TEST_REPORT", FORGES),
    Trick(r"(^|/)((jest|vitest|ava)\.(config|workspace)\.\w+|\.mocharc[.\w]*)$", _JS_OPTIONS, SELECTS),
    Trick(r"(^|/)\.npmrc$", r"^\s*(script-shell|node-options|ignore-scripts)", SELECTS),
)
