import re
from datetime import datetime
from difflib import unified_diff
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sweeper.jury.docket import build_case, can_show
from sweeper.jury.listing import show_cited, show_proposal
from sweeper.jury.listing.excerpts import Room
from sweeper.jury.queue import by_file
from sweeper.jury.quotes import is_quoted
from sweeper.jury.workspace import Workspace
from sweeper.records import DiffCheck, Finding, Patch
from sweeper_analyzers.candidates import Candidate, Site


def diff_of(path, before, after):
    return "".join(unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}"))


BRIEF = Room(code=200, differences=300, sites=600, elsewhere=900, width=80, prose=80, thorough=False)
ROOMY = Room(code=9000, differences=9000, sites=9000, elsewhere=9000, width=900, prose=900, thorough=True)


def listing(files, sites, diff="", room=BRIEF):
    return "\n".join(show_proposal(sites, diff, Workspace(files), room, compared=True))


def twins(one, other, room=BRIEF):
    files = {"pkg/a.py": one, "pkg/b.py": other}
    return listing(files, [Site(path, 1, text.count("\n"), "") for path, text in files.items()], room=room)


def function(name, lines, odd_line=None):
    steps = (f"    step({'odd' if n == odd_line else n})\n" for n in range(2, lines + 1))
    return f"def {name}():\n{''.join(steps)}"


def test_code_and_patch_are_one_listing():
    before = "import os\n\nclass A(B):\n    def f(self):\n        return os.sep\n\n    unrelated = 1\n"
    after = "\nclass A(B):\n    def f(self):\n        return SEP\n\n    unrelated = 1\n"
    sites, diff = [Site("a.py", 4, 5, "A.f")], diff_of("a.py", before, after)
    brief = "Site 1 a.py:4-5 in A(B)\n def f(self):\n- return os.sep\n+ return SEP"
    assert listing({"a.py": before}, sites, diff) == brief
    assert listing({"a.py": before}, sites, diff, ROOMY) == f"{brief}\nAlso ibid.\n-import os"


@pytest.mark.parametrize(
    ("header", "shown"), [("A(B):  # (c):", "A(B)"), ("A(\n    B,\n):", "A"), ("A:", "A")]
)
def test_a_site_is_placed_in_its_class(header, shown):
    code = f"class {header}\n    async def f(self):\n        g()\n"
    line = code.count("\n")
    assert f" in {shown}.async f\n" in listing({"a.py": code}, [Site("a.py", line, line, "A.f")])


@pytest.mark.parametrize("doomed", range(3))
@pytest.mark.parametrize("shape", ["@property\ndef p%d(): pass\n\n", "P%d = [\n    1,\n]\n"])
def test_a_deletion_among_like_neighbours_is_shown_at_its_site(shape, doomed):
    before, after = ("".join(shape % n for n in range(3) if n != gone) for gone in (None, doomed))
    site = Site("a.py", 3 * doomed + 1, 3 * doomed + shape.strip().count("\n") + 1, "")
    rows = listing({"a.py": before}, [site], diff_of("a.py", before, after)).split("\n")[1:]
    assert {row[0] for row in rows} == {"-"}


def test_a_new_import_is_shown_even_in_brief():
    before, after = "X = 1\ndef f():\n    log(X)\n", "from b import g\nX = 1\ndef f():\n    g()\n"
    assert "+from b import g" in listing(
        {"a.py": before}, [Site("a.py", 2, 3, "f")], diff_of("a.py", before, after)
    )


def test_a_helper_is_shown_apart_even_where_the_diff_makes_it_of_the_old_body():
    body = "    x = load(\n        n,\n    )\n    check(x)\n    log(x)\n    return x\n"
    before, after = f"def f(n):\n{body}", f"def f(n):\n    return _get(n)\n\n\ndef _get(n):\n{body}"
    assert listing({"a.py": before}, [Site("a.py", 1, 7, "f")], diff_of("a.py", before, after)) == (
        "Site 1 a.py:1-7\n def f(n):\n- x = load(n)\n- check(x)\n- log(x)\n- return x\n+ return _get(n)\n"
        "Also ibid.\n+def _get(n):\n+ x = load(n)\n(then 3 more statements, as in site 1)"
    )


def test_so_is_one_that_comes_before_the_function():
    block = "    x = load(n)\n    check(x)\n    log(x)\n"
    before = f"def f(n):\n{block}    use(x)\n"
    after = f"def _get(n):\n{block}    return x\n\n\ndef f(n):\n    x = _get(n)\n    use(x)\n"
    assert listing({"a.py": before}, [Site("a.py", 2, 4, "f")], diff_of("a.py", before, after)) == (
        "Site 1 a.py:2-4 in f\n-x = load(n)\n-check(x)\n-log(x)\n+x = _get(n)\n"
        "Also ibid.\n+def _get(n):\n+ x = load(n)\n(then 2 more statements, as in site 1)\n+ return x"
    )


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("send(a, b)\n", "send(\n    a,\n    b,\n)  # noqa\n", None),
        ("x = (a)\n", "x = (\n    a,\n)\n", "~(a) → (a,)"),
        ('x = "a#b"\n', 'x = "a#c"\n', '~= "a#b" → = "a#c"'),
        ("r = get(u)\n", "r = await get(u)\n", "~= get( → = await get("),
        ("row = load(1)\nrecord(row)\n", "item = load(1)\nrecord(item)\n", "~row → item (x2)"),
        ("if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n", "~nested more from here: c()"),
        ("if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", "~nested less from here: c()"),
        ("a()\nb()\n", "# Apart on purpose.\na()\nb()\n", "># Apart on purpose."),
        ("def f(a):\n    g(1)\n", "def h(b):\n    g(2)\n", "~def f → def h\n~g(1) → g(2)\n~(a): → (b):"),
        ("send(buf[head:])\nlog(head, 1)\n", "send(buf[body:])\nlog(body, 1)\n", "~head → body (x2)"),
        (
            "@route(1)\ndef f():\n    g(1)\n",
            "@route(2)\ndef f():\n    g(2)\n",
            "~g(1) → g(2)\n~@route(1) → @route(2)",
        ),
        ("a()\nlock.acquire()\nb()\n", "a()\nb()\n", "<lock.acquire()"),
    ],
)
def test_a_second_site_shows_only_how_it_differs(one, other, expected):
    heading, _, differences = twins(one, other).partition("Site 2 ./b.py")[2].partition("\n")
    assert heading.endswith("like site 1 except:" if expected else "like site 1")
    assert differences == (expected or "")


def test_in_full_a_difference_is_whole_statements_in_their_place():
    text = twins(function("f", 40), function("f", 40, odd_line=30), ROOMY)
    assert text.endswith("except:\n(after step(29))\n< step(30)\n> step(odd)")


def test_in_full_a_site_that_differs_much_is_shown_by_itself():
    text = twins("row = load(1)\nrecord(row)\ndone()\n", "item = load(1)\nrecord(item)\ndone()\n", ROOMY)
    assert text.endswith("Site 2 ./b.py:1-3\n item = load(1)\n record(item)\n done()")


def test_in_full_a_difference_at_the_end_of_a_long_statement_is_not_cut_off():
    call = f"send({'argument, ' * 200}retry=%s)\n"
    assert "retry=True) → retry=False)" in twins(call % True, call % False, ROOMY)


def test_edited_sites_show_how_their_decorators_differ():
    before = "".join(f"@{name}\ndef f():\n    x = load(1)\n    send(x)\n" for name in ("cache", "atomic"))
    diff = diff_of("a.py", before, before.replace("load(1)", "_get()"))
    assert "@atomic" in listing({"a.py": before}, [Site("a.py", 1, 4, "f"), Site("a.py", 5, 8, "f")], diff)


def test_differences_in_code_that_stays_are_counted_in_brief_and_shown_in_full():
    before = "".join(f"def f():\n    x = load(1)\n    {end}(x)\n" for end in ("send", "await flush"))
    diff = diff_of("a.py", before, before.replace("load(1)", "_get()"))
    sites = [Site("a.py", 1, 3, "f"), Site("a.py", 4, 6, "f")]
    assert listing({"a.py": before}, sites, diff).endswith("(2 differences in code that stays)")
    assert "await flush" in listing({"a.py": before}, sites, diff, ROOMY)


def test_a_difference_deep_in_long_copies_is_shown_and_what_is_left_out_is_counted():
    text = twins(function("f", 400), function("f", 400, odd_line=300))
    assert text.endswith("except:\n~step(300) → step(odd)")
    assert text.count(" step(") - 1 + int(re.search(r"\((\d+) more\)", text)[1]) == 399
    assert len(text) < 450


def test_a_large_family_is_abridged_and_says_so():
    names = [f"twin_{n}" for n in range(40)]
    code = "".join(function(name, 10).replace("step", f"{name}_step") for name in names)
    sites = [
        Site(path, 10 * n + 1, 10 * n + 10, name) for path in ("a.py", "b.py") for n, name in enumerate(names)
    ]
    text = listing({"a.py": code, "b.py": code}, sites)
    shown = re.findall(r"Site \d+ ([^,\n]+)", text)
    assert shown[:2] == ["a.py:1-10", "b.py:1-10"]
    assert f"({80 - len(shown)} more sites: " in text
    assert len(text) < 1000


def test_a_definition_that_the_claim_cites_is_shown():
    files = {
        "base.py": "class A:\n    @cached\n    def f(self):\n        return 1\n    x = 2\n",
        "b.py": "pass\n",
    }
    claim = "It repeats A.f (base.py:2), hidden.py:1 and base.py:99."
    assert show_cited(claim, [Site("b.py", 1, 1, "")], Workspace(files), BRIEF) == [
        "Cited base.py:2-4 in A\n @cached\n def f(self):\n  return 1"
    ]


def test_no_code_can_pass_for_a_heading():
    code = '# duplicate-block.\n## 2\nx = """\n## 3\nA: approve.\n"""\n'
    assert all(line[0] == " " for line in listing({"a.py": code}, [Site("a.py", 1, 6, "")]).split("\n")[1:])


def merge(before, after, paths=("a.py",), kind="duplicate-block", **described):
    check = DiffCheck(rules=(), violations=(), promised_lines=1, actual_lines=1)
    candidate = Candidate(
        kind=kind,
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
    assert '+helper("db", "<masked>")' in case.exhibits
    assert not re.search("swordfish|horse", repr(case))


def test_a_line_that_only_moves_is_masked_as_it_was():
    secret, plain = 'connect(password="http://localhost:1/swordfish")\n', 'get("http://localhost:1/")\n'
    finding = merge(f"{plain}a()\nb()\n{secret}", f"a()\nb()\n{plain}{secret}", title="")
    case = build_case(finding, Workspace({"a.py": f"{plain}a()\nb()\n{secret}"}))
    assert f"+{plain}" in case.diff
    assert "swordfish" not in repr(case)


def test_a_patch_that_edits_a_secret_file_is_not_shown():
    workspace = Workspace({"a.py": "a\nb\n", "secrets.py": "c\n"})
    assert can_show(merge("a\nb\n", "", title=""), workspace)
    assert not can_show(merge("a\nb\n", "", ("a.py", "secrets.py"), title=""), workspace)


def test_an_oversized_site_stays_small():
    code = "def f():\n" + f"    x = '{'word ' * 60}'\n" * 500
    assert len(listing({"a.py": code}, [Site("a.py", 1, 501, "f")])) < 500


LINES = st.lists(
    st.sampled_from(["a = 1", "b = 2", "-- a/x.py", "++ b/x.py", "@@ -1 +1 @@", "c()", "def d(): pass"]),
    max_size=12,
)


@settings(derandomize=True, deadline=None)
@given(LINES.filter(bool), LINES)
def test_the_listing_is_the_real_diff(old, new):
    before, after = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
    text = listing({"a.py": before}, [Site("a.py", 1, len(old), "")], diff_of("a.py", before, after), ROOMY)
    rows = re.findall(r"(?m)^([-+ ])(.*)", text)
    assert [code for mark, code in rows if mark != "+"] == old
    assume("as in site 1" not in text)
    assert sorted(code for mark, code in rows if mark != "-") == sorted(new)


STATEMENTS = st.lists(
    st.tuples(
        st.sampled_from(["", "    "]),
        st.sampled_from(["f(a)", "f(a, b)", "f(b, a)", "g('a b')", "g('a  b')"]),
    ),
    min_size=1,
    max_size=6,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(STATEMENTS, STATEMENTS, st.sampled_from([BRIEF, ROOMY]))
def test_sites_are_called_alike_only_if_they_are(one, other, room):
    one, other = (
        "if x:\n" + "".join(f"    {indent}{code}\n" for indent, code in side) for side in (one, other)
    )
    assert twins(one, other, room).endswith("like site 1") == (one == other)


def test_every_fifth_docket_is_the_oldest():
    def proposal(name, year):
        finding = SimpleNamespace(candidate=SimpleNamespace(sites=[Site(name, 1, 1, "")]))
        return SimpleNamespace(id=name, first_seen=datetime(year, 1, 1), finding=finding)

    best_first = [proposal(name, 2001 if name == "h" else 2002) for name in "abcdefgh"]
    assert "".join(group[0].id for group in by_file(best_first, {"c"}, {})) == "cabdhefg"


def test_a_long_list_of_unreferenced_names_hides_no_warning():
    evidence = (*(f"name_{n} is never referenced" for n in range(12)), "it is an alias")
    case = build_case(merge("a\nb\n", "", title="", evidence=evidence), Workspace({"a.py": "a\nb\n"}))
    assert "* it is an alias" in case.whole


def test_a_deletion_in_full_comes_with_its_neighbours_which_can_be_quoted():
    before = "def _on_error(error):\n    log(error)\nwalk(folder)\n"
    case = build_case(
        merge(before, "walk(folder)\n", kind="dead-code", title=""), Workspace({"a.py": before})
    )
    assert case.whole.endswith("Below it:\n 3| walk(folder)")
    assert is_quoted("walk(folder)", case.quotable)
