"""What the duplicate analyzers' guides have no room for: scale, families, and the codemod's many refusals."""

import re
from itertools import combinations
from textwrap import indent

import pytest

from sweeper_analyzers.duplicates import functions
from tests.support import surveys
from tests.support.surveys import findings_of, sites_of

SLUG = """\
    lowered = text.strip().lower()
    kept = []
    for char in lowered:
        kept.append(char if char.isalnum() else " ")
    words = "".join(kept).split()
    joined = "-".join(words)
"""
BILL = """\
    price = order["price"]
    count = order["count"]
    gross = price * count
    rate = 10 if count >= 10 else 0
    discount = gross * rate // 100
    net = gross - discount
    tax = net // 5
    total = net + tax
"""
RECEIPT = '    stamp(order, "receipt").send(to=printer(), copies=2)\n    return f"{total} due".center(40)\n'
LEDGER = '    book.setdefault("due", []).append(total)\n    return sorted(book.items(), key=len)[:3]\n'


READER = "def depth(error):\n    return len(traceback.extract_tb(error.__traceback__))\n"


def slug(name, ending="    return joined[:60]\n"):
    return f"def {name}(text):\n{SLUG}{ending}"


def method(name, ending="    return joined[: self.size]\n"):
    return indent(slug(name, ending).replace("(text)", "(self, text)"), "    ")


def bills(block=BILL, opening="", header=""):
    return {
        "app/bills.py": f"{header}def receipt(order):\n{opening}{block}{RECEIPT}\n\n"
        f"def ledger(order, book):\n    assert isinstance(book, dict), type(book).__name__\n{block}{LEDGER}"
    }


def survey_of(files):
    return surveys.survey_of(files, analysis={"disable": ["dead-code", "unused-public", "unused-import"]})


def duplicates(survey):
    return [*findings_of(survey, "duplicate-function"), *findings_of(survey, "duplicate-block")]


def patched(files):
    survey = survey_of(files)
    (finding,) = duplicates(survey)
    assert finding.declined == ""
    assert finding.patch.check.violations == finding.patch.check.public_names_lost == ()
    return {path: text.decode() for path, text in survey.rewrite(finding.candidate, {}).items()}


def refusal(files):
    (finding,) = duplicates(survey_of(files))
    assert finding.patch is None
    return finding.declined


def test_hundreds_of_near_copies_are_one_group_and_never_compared_in_pairs(monkeypatch):
    compared = []
    extract_one = functions.extractOne

    def counting(query, choices, **options):
        compared.append(len(choices))
        return extract_one(query, choices, **options)

    monkeypatch.setattr(functions, "extractOne", counting)
    size = 400
    code = "\n\n".join(slug(f"slug_{n}", f"    return joined.step_{n}()\n") for n in range(size))
    (finding,) = duplicates(survey_of({"app/slugs.py": code}))
    assert len(finding.candidate.sites) == size
    assert sum(compared) < size * size / 4


def test_a_pattern_repeated_end_to_end_is_one_group_of_runs_that_do_not_overlap():
    (finding,) = duplicates(survey_of({"app/bills.py": f"def audit(order):\n{BILL * 30}"}))
    assert [site.end_line - site.start_line + 1 for site in finding.candidate.sites] == [8] * 30


def test_no_line_is_in_two_findings():
    files = bills() | {
        "app/more.py": f"def quote(order):\n{BILL}{RECEIPT}\n\ndef estimate(order):\n{BILL}{RECEIPT}\n\n"
        + slug("first")
        + slug("second", "    return joined.title()\n")
    }
    sites = [site for finding in duplicates(survey_of(files)) for site in finding.candidate.sites]
    assert len(sites) >= 4
    for one, other in combinations(sites, 2):
        assert one.path != other.path or one.end_line < other.start_line or other.end_line < one.start_line


def test_a_copy_that_drifted_joins_its_group_and_the_rest_are_merged():
    drifted = slug("_third", "    joined = joined.rstrip()\n    return joined[:60]\n")
    users = "def all_three(text):\n    return _first(text), _second(text), _third(text)\n"
    survey = survey_of({"app/slugs.py": "\n\n".join([slug("_first"), slug("_second"), drifted, users])})
    (finding,) = duplicates(survey)
    assert (finding.candidate.variant, len(finding.candidate.sites)) == ("near-miss", 3)
    assert "+    return _first(text), _first(text), _third(text)" in finding.patch.diff


def test_long_branches_that_nearly_agree_are_a_block():
    branch = indent(BILL + '    order.ledger.post(total, kind="sale")\n', "    ")
    drifted = (
        branch.replace("* count", "* -count").replace("- discount", "+ discount").replace("10 if", "-10 if")
    )
    code = f"def audit(order, other):\n    if order:\n{branch}    if other:\n{drifted}{RECEIPT}{LEDGER}"
    (finding,) = duplicates(survey_of({"app/bills.py": code}))
    assert (finding.candidate.kind, finding.candidate.variant) == ("duplicate-block", "near-miss")


def test_parallel_modules_are_one_family():
    def twin(n):
        steps = "".join(f"    node = node.step_{n}_{step}(visit_{n}_{step})\n" for step in range(6))
        return f"def parse_{n}(node):\n{steps}    return node\n"

    module = "\n\n".join(map(twin, range(7)))
    (finding,) = duplicates(survey_of({"app/c/parser.py": module, "app/cpp/parser.py": module}))
    assert (finding.candidate.variant, len(finding.candidate.sites)) == ("family", 14)


def test_a_vendored_copy_does_not_drag_a_group_down():
    files = {"app/slugs.py": f"{slug('page')}\n\n{slug('tag')}", "app/_vendor/slugs.py": slug("theirs")}
    (finding,) = duplicates(survey_of(files))
    assert sites_of(finding) == {"app/slugs.py:page", "app/slugs.py:tag"}


def test_copies_among_tests_rank_below_those_in_production():
    copies = f"{slug('page')}\n\n{slug('tag')}"
    (production,) = duplicates(survey_of({"app/slugs.py": copies}))
    (helpers,) = duplicates(survey_of({"tests/test_slugs.py": copies}))
    assert helpers.candidate.strength < production.candidate.strength / 2


def test_identical_tests_are_suspect():
    files = {
        "app/slugs.py": f"{slug('page')}\n\n{slug('tag')}",
        "tests/test_slugs.py": "".join(slug(name, "    assert joined\n") for name in ("test_a", "test_b")),
    }
    production, tests = (finding.candidate for finding in duplicates(survey_of(files)))
    assert (production.probable_bug, tests.probable_bug) == (False, True)


def test_orders_survive_other_edits_of_the_file():
    files = bills()
    survey = survey_of(files)
    (finding,) = duplicates(survey)
    edited = "import os\n\n\n" + files["app/bills.py"].replace("(order):\n", "(order):\n    os.sync()\n")
    after = survey.rewrite(finding.candidate, {"app/bills.py": edited.encode()})["app/bills.py"].decode()
    assert "    os.sync()\n    total = _compute_total(order)\n" in after


def test_renaming_a_copy_does_not_make_the_finding_gone():
    code = f"{slug('_page')}\n\n{slug('_tag')}\n\ndef both(text):\n    return _page(text), _tag(text)\n"
    survey = survey_of({"app/slugs.py": code})
    (finding,) = duplicates(survey)
    check = survey.check([finding.candidate], {"app/slugs.py": code.replace("_tag", "_label").encode()})
    assert any("a rescan still finds it" in each.evidence for each in check.violations)


def test_patches_that_add_one_name_to_a_class_and_its_heir_fail_together():
    files = {
        "app/base.py": "class Base:\n    size = 1\n",
        "app/heir.py": "from app.base import Base\n\n\nclass Heir(Base):\n    size = 2\n",
    }
    after = {path: f"{text}\n    def _helper(self):\n        pass\n".encode() for path, text in files.items()}
    assert any("two classes" in each.evidence for each in survey_of(files).check([], after).violations)


def test_twin_methods_of_unrelated_classes_go_to_a_mixin():
    code = "".join(
        f"class {name}(object):\n    size = 9\n\n{method('slug')}\n\n" for name in ("WebPage", "WikiPage")
    )
    after = patched({"app/pages.py": code})["app/pages.py"]
    assert after.startswith("class _PageMixin(object):\n    def slug(self, text):\n")
    assert "class WebPage(_PageMixin):\n    size = 9\n\n\nclass WikiPage(_PageMixin):\n" in after


@pytest.mark.parametrize("base", ["", "(Page)"])
def test_a_mangled_method_stays_in_the_class_that_calls_it(base):
    caller = "\n    size = 9\n\n    def link(self):\n        return self.__slug('A b')\n"
    heirs = "".join(f"\n\nclass {name}Page{base}:\n{method('__slug')}{caller}" for name in ("Web", "Wiki"))
    files = {"app/pages.py": f"class Page:\n    size = 9\n{heirs}"}
    survey = survey_of(files)
    (finding,) = duplicates(survey)
    namespace = {}
    exec(
        survey.rewrite(finding.candidate, {})["app/pages.py"] if finding.patch else files["app/pages.py"],
        namespace,
    )
    assert namespace["WebPage"]().link() == namespace["WikiPage"]().link()


def test_the_diff_check_knows_that_a_mangled_method_is_not_inherited():
    heir = "class Web(Page):\n{}    def link(self):\n        return self.__slug('A b')\n"
    page = f"class Page:\n{method('__slug')}\n\n"
    survey = survey_of({"app/pages.py": page + heir.format(method("__slug"))})
    assert findings_of(survey, "pass-through") == []
    check = survey.check([], {"app/pages.py": (page + heir.format("")).encode()})
    assert any("still used" in each.evidence for each in check.violations)


def test_no_mixin_comes_between_a_class_and_the_base_that_it_calls():
    base = "class Base:\n    def slug(self, text):\n        return text\n\n\n"
    raw = "\n    def raw(self, text):\n        return super().slug(text)\n"
    code = base + f"class WebPage(Base):\n{method('slug')}{raw}\n\nclass WikiPage(Base):\n{method('slug')}"
    namespace = {}
    exec(patched({"app/pages.py": code})["app/pages.py"], namespace)
    assert namespace["WebPage"]().raw("A b") == "A b"


def test_a_base_that_gains_a_method_loses_its_pass():
    heirs = "".join(f"\n\nclass {name}(Page):\n    size = 9\n\n{method('slug')}" for name in ("Web", "Wiki"))
    assert patched({"app/pages.py": f"class Page:\n    pass\n{heirs}"})["app/pages.py"].startswith(
        "class Page:\n    def slug(self, text):\n"
    )


def test_a_function_moves_to_the_shared_module_with_its_standard_import():
    code = (
        "import re\n\n\n"
        + slug("slug", '    return re.sub("-+", "-", joined)\n')
        + "\n\nHOME = slug('Home')\n"
    )
    utils = '"""Shared."""\n\n\ndef first(items):\n    return items[0]\n'
    after = patched({"app/pages.py": code, "app/posts.py": code, "app/utils.py": utils})
    assert (
        after["app/pages.py"]
        == after["app/posts.py"]
        == "from app.utils import slug\n\nHOME = slug('Home')\n"
    )
    assert after["app/utils.py"].startswith('"""Shared."""\n\nimport re\n\n\ndef first(items):')


def test_tabs_and_the_inside_of_a_string_are_kept():
    block = indent(BILL + '    total = len("""a\n\0b""") + total\n', "    ").replace("    \0", " ")
    files = bills(f"    if order:\n{block}        note(total)\n")
    code = (
        files["app/bills.py"].replace("    if order:", "    total = 0\n    if book:", 1).replace("    ", "\t")
    )
    after = patched({"app/bills.py": code})["app/bills.py"]
    assert '\n\ttotal = len("""a\n b""") + total\n' in after
    assert "    " not in after


def test_annotations_come_along_only_where_they_can_be_evaluated():
    files = bills(BILL.replace("total =", "total: Money ="), header="from app.kinds import Order\n\n\n")
    code = (
        re.sub(r"(def \w+\(order)", r"\1: Order", files["app/bills.py"]) + "\n\nclass Money:\n    cents = 0\n"
    )
    after = patched({"app/bills.py": code, "app/kinds.py": "Order = dict\n"})["app/bills.py"]
    assert "def _compute_total(order: Order):\n" in after


def test_a_helper_does_not_take_a_name_in_use():
    assert (
        "def _get_total("
        in patched(bills(header="from app.sums import _compute_total\n\n\n"))["app/bills.py"]
    )


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (bills(opening="    show = lambda: gross\n"), "shared with a closure"),
        (bills(opening="    note(locals())\n"), "own variables by name"),
        (bills(opening="    def reset():\n        nonlocal rate\n"), "rebinds a name outside"),
        (bills(BILL.replace("    net =", "    yield gross\n    net =")), "yield"),
        (bills(BILL.replace("    net =", "    del price\n    net =")), "delete price"),
        (bills(BILL.replace("    net =", "    warn('x', stacklevel=2)\n    net =")), "frame"),
        (
            bills()
            | {"app/errors.py": f"import traceback\n\n\nclass Fault(Exception):\n{indent(READER, '    ')}"},
            "describe their own frames",
        ),
        (
            bills(BILL.replace("    net =", "    order(gross)\n    net ="))
            | {"app/errors.py": f"import traceback\n\n\n{READER}"},
            "reads its tracebacks",
        ),
        (bills(header="@numba.njit\n"), "compiled"),
        (
            bills(
                BILL.replace("    net =", "    declare(gross)\n    net ="),
                header="import sys\n\n\ndef declare(x):\n    sys._getframe(1).f_locals.update(x=x)\n\n\n",
            ),
            "looks at its caller",
        ),
        (
            {"app/slugs.py": slug("a").replace('" "', "_('A')") + slug("b").replace('" "', "_('B')")},
            "has to stay a literal",
        ),
        (
            {"app/slugs.py": f"import os\n\nif os.name:\n{indent(slug('a'), '    ')}\n\n{slug('b')}"},
            "defined conditionally",
        ),
        (
            {"app/a.py": "import torch\n\n\n" + slug("slug"), "app/b.py": "import jax\n\n\n" + slug("slug")},
            "no module",
        ),
        (
            {"app/a.py": slug("slug") + "\n\nprint(1)\n", "app/b.py": slug("slug") + "\n\nprint(2)\n"},
            "no module",
        ),
        ({"app/a.py": slug("slug"), "tool.py": slug("slug")}, "not in one package"),
    ],
)
def test_declines(files, reason):
    assert reason in refusal(files)


@pytest.mark.parametrize(
    ("opening", "statement"),
    [
        ("", "spool = NamedTemporaryFile()"),
        ("    limit = order.limit\n", "gross += order.query('size > @limit')"),
        ("    limit = order.limit\n", "gross += order.eval('size * limit')"),
    ],
)
def test_what_only_the_verifier_sees_is_doubted(opening, statement):
    files = bills(BILL.replace("    net =", f"    {statement}\n    net ="), opening=opening)
    (finding,) = duplicates(survey_of(files))
    assert finding.patch.check.verification.doubts


def test_tests_that_differ_in_the_members_of_a_local_class_are_not_identical():
    def case(name, hook):
        return (
            f"def {name}():\n    class Format(Base):\n        def {hook}(self):\n            raise Broken\n"
            "    with raises(Broken):\n        made = build(Format, 7)\n        made.check(strict=True)\n\n\n"
        )

    assert duplicates(survey_of({"tests/test_a.py": case("test_a", "read") + case("test_b", "read")}))
    assert not duplicates(survey_of({"tests/test_a.py": case("test_a", "read") + case("test_b", "write")}))


def test_copies_are_stronger_the_nearer_and_the_more_alike_they_are():
    def strength(files):
        (finding,) = duplicates(survey_of(files))
        return finding.candidate.strength, finding.candidate.evidence[1:]

    near, _ = strength({"app/slugs.py": f"{slug('page')}\n\n{slug('tag')}"})
    apart, doubts = strength({"app/pages.py": slug("page"), "app/tags.py": slug("tag")})
    unlike, _ = strength(
        {"app/slugs.py": f"{slug('page')}\n\n{slug('tag').replace('lower()', 'casefold()')}"}
    )
    assert near > apart and near > unlike
    assert doubts == ("ranked lower because no two are in one file",)
