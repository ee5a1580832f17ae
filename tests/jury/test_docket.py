import re
from datetime import datetime
from difflib import unified_diff
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.jury.docket import build_case, can_show
from sweeper.jury.listing import show_cited, show_proposal
from sweeper.jury.queue import by_file
from sweeper.jury.workspace import Workspace
from sweeper.records import DiffCheck, Finding, Patch
from sweeper_analyzers.candidates import Candidate, Site


def diff_of(path, before, after):
    return "".join(unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}"))


def listing(files, sites, diff="", deletion=False):
    return "\n".join(show_proposal(sites, diff, Workspace(files), deletion=deletion))


def function(name, lines, odd_line=None):
    steps = (f"    step({'odd' if n == odd_line else n})\n" for n in range(2, lines + 1))
    return f"def {name}():\n{''.join(steps)}"


def test_code_and_patch_are_one_listing():
    before = "import os\n\nclass A(B):\n    def f(self):\n        return os.sep\n\n    unrelated = 1\n"
    after = "\nclass A(B):\n    def f(self):\n        return SEP\n\n    unrelated = 1\n"
    assert listing({"a.py": before}, [Site("a.py", 4, 5, "A.f")], diff_of("a.py", before, after)) == (
        "Site 1, a.py:4-5, in class A(B):\n4| def f(self):\n5-|     return os.sep\n+|     return SEP\n"
        "Also edited, a.py:\n1-| import os"
    )


def test_a_difference_deep_in_long_copies_is_shown_on_both_sides():
    files = {"a.py": function("f", 400), "b.py": function("f", 400, odd_line=300)}
    text = listing(files, [Site(path, 1, 400, "f") for path in files])
    assert "300|     step(300)" in text
    assert "300|     step(odd)" in text
    assert "301..400| (the same as lines 301-400 of site 1)" in text
    assert text.count("\n") < 45


def test_a_large_family_is_abridged_and_says_so():
    names = [f"twin_{n}" for n in range(40)]
    code = "".join(function(name, 10).replace("step", f"{name}_step") for name in names)
    sites = [
        Site(path, 10 * n + 1, 10 * n + 10, name) for path in ("a.py", "b.py") for n, name in enumerate(names)
    ]
    text = listing({"a.py": code, "b.py": code}, sites)
    shown = re.findall(r"Site \d+, (\S+):\n", text)
    assert shown[:2] == ["a.py:1-10", "b.py:1-10"]
    assert f"NOT SHOWN: {80 - len(shown)} of the 80 sites" in text
    assert len(text) < 5000


def test_a_definition_that_the_claim_cites_is_shown():
    files = {
        "base.py": "class A:\n    @cached\n    def f(self):\n        return 1\n    x = 2\n",
        "b.py": "pass\n",
    }
    claim = "It repeats A.f (base.py:2), hidden.py:1 and base.py:99."
    assert show_cited(claim, [Site("b.py", 1, 1, "")], Workspace(files)) == [
        "Cited, base.py:2-4, in class A:\n2| @cached\n3| def f(self):\n4|     return 1"
    ]


def merge(before, after, paths=("a.py",), **described):
    check = DiffCheck(rules=(), violations=(), promised_lines=1, actual_lines=1)
    candidate = Candidate(
        kind="duplicate-block",
        variant="",
        sites=(Site("a.py", 1, 2, ""),),
        lines_saved=1,
        why="",
        **described,
    )
    patch = Patch(diff=diff_of("a.py", before, after), paths=paths, check=check)
    return Finding(candidate=candidate, site_hashes=(), evidence_hash="", patch=patch)


def test_a_credential_stays_masked_where_a_patch_or_the_evidence_moves_it():
    before = 'connect("db", password="swordfish")\nconnect("db", password="correct horse battery staple")\n'
    after = 'helper("db", "swordfish")\nhelper("db", "correct horse battery staple")\n'
    finding = merge(
        before, after, title="'swordfish' differs", evidence=("'correct horse batt…' is the other",)
    )
    case = build_case(finding, Workspace({"a.py": before}))
    assert '+| helper("db", "<masked>")' in case.exhibits
    assert not re.search("swordfish|horse", repr(case))


def test_a_patch_that_edits_a_secret_file_is_not_shown():
    workspace = Workspace({"a.py": "a\nb\n", "secrets.py": "c\n"})
    assert can_show(merge("a\nb\n", "", title=""), workspace)
    assert not can_show(merge("a\nb\n", "", ("a.py", "secrets.py"), title=""), workspace)


def test_an_oversized_site_stays_small():
    code = "def f():\n" + f"    x = '{'word ' * 60}'\n" * 500
    assert len(listing({"a.py": code}, [Site("a.py", 1, 501, "f")])) < 8000


LINES = st.lists(
    st.sampled_from(["a = 1", "b = 2", "-- a/x.py", "++ b/x.py", "@@ -1 +1 @@", "c()"]), max_size=12
)


@settings(derandomize=True, deadline=None)
@given(LINES.filter(bool), LINES)
def test_the_listing_is_the_real_diff(old, new):
    before, after = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
    text = listing({"a.py": before}, [Site("a.py", 1, len(old), "")], diff_of("a.py", before, after))
    rows = re.findall(r"(?m)^(\d*)([-+]?)\| (.*)", text)
    assert [code for line, _, code in rows if line] == old
    assert sorted(code for _, mark, code in rows if mark != "-") == sorted(new)


def test_every_fifth_docket_is_the_oldest():
    def proposal(name, year):
        finding = SimpleNamespace(candidate=SimpleNamespace(sites=[Site(name, 1, 1, "")]))
        return SimpleNamespace(id=name, first_seen=datetime(year, 1, 1), finding=finding)

    best_first = [proposal(name, 2001 if name == "h" else 2002) for name in "abcdefgh"]
    assert "".join(group[0].id for group in by_file(best_first, {"c"}, {})) == "cabdhefg"
