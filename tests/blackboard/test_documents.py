import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import RootModel

from blackboard.documents import read_document, read_text
from blackboard.errors import UsageError
from blackboard.model.plan import Plan

CLEAN = """requirements:
  - id: "1.10"
    description: Größe 大
    status: DONE
    children:
      - {id: "007", description: "no", dependencies: ["1.1"]}
contracts: []
"""


def read(tmp_path, content):
    (tmp_path / "plan.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_document(tmp_path / "plan.yaml", Plan)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"', ""),
        CLEAN.replace("DONE", "done"),
        CLEAN.replace(" []", "  # none yet"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    root, child = read(tmp_path, saved).flattened()
    assert (root.id, root.description, root.status) == ("1.10", "Größe 大", "DONE")
    assert (child.id, child.description, child.dependencies, child.parent) == ("007", "no", ["1.1"], "1.10")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "contracts: []\n", r"plan.yaml:8: duplicate key 'contracts'"),
        (CLEAN.replace("    status", "\tstatus"), r"plan.yaml:4: a tab"),
        (CLEAN.replace("status", "statsu"), r"plan.yaml:4: .*unknown key 'statsu'. Did you mean 'status'"),
        (CLEAN.replace("status: ", "status:\u00a0"), r"plan.yaml:4: this line has a no-break space"),
        (f"```yaml\n{CLEAN}```\n", r"plan.yaml:1: a Markdown fence"),
        ("requirements: !!set x", r"plan.yaml:1: a value starts with `!`"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("[" * 100 + "]" * 100, "nested deeper"),
        ("a: &a [*a]", "refers to the block that holds it"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases expanded"),
    ],
    ids=["duplicate", "tab", "misspelt", "no-break space", "fence", "tag", "utf-16", "deep", "circular", "bomb"],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "long").write_text("x" * 11)
    with pytest.raises(UsageError, match="limit of 10"):
        read_text(tmp_path / "long", 10)


VALUES = st.recursive(
    st.text() | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
PIECES = [
    *"-:[]{},#&*?|>'\"%@\t\n ",
    "\n  ",
    ": ",
    "- ",
    "a",
    "&a ",
    "*a",
    "<<: ",
    "1.10",
    "id",
    "requirements",
    "---\n",
]
PIECES += ["!!set ", "!!int ", "!!binary ", "!!python/name:os.system ", "? ", "\x00", "\u00a0", "~"]


@given(value=st.lists(VALUES, max_size=3), flow=st.booleans(), bom=st.booleans(), end=st.sampled_from(["\n", "\r\n"]))
def test_what_yaml_writes_is_read_back(tmp_path_factory, value, flow, bom, end):
    file = tmp_path_factory.getbasetemp() / "written.yaml"
    file.write_text("\ufeff" * bom + yaml.safe_dump(value, default_flow_style=flow), encoding="utf-8", newline=end)
    assert read_document(file, RootModel[list]).root == value


@given(text=st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_plan_or_a_message_that_names_the_file(tmp_path_factory, text):
    try:
        assert isinstance(read(tmp_path_factory.getbasetemp(), text), Plan)
    except UsageError as error:
        assert "plan.yaml" in str(error)


@pytest.mark.parametrize(
    "text",
    ["requirements:\u00a0[]\ncontracts: []\n", "requirements:\u00a0[]\n", "\u00a0\u00a0requirements: []\n"],
    ids=["after a key", "after the only key", "as an indent"],
)
def test_a_no_break_space_is_named_on_its_own_line(tmp_path, text):
    with pytest.raises(UsageError, match=r"plan\.yaml:1: this line has a no-break space"):
        read(tmp_path, text)
