"""Unused code that looks kept on purpose ranks below plain leftovers, and the evidence says why."""

import pytest

from sweeper_analyzers.registry import analyzers
from tests.support.surveys import findings_of, survey_of

LEFTOVER = "def _trim(text):\n    return text.strip()\n"


def candidate_of(files, kind="dead-code"):
    (finding,) = findings_of(survey_of(files), kind)
    return finding.candidate


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"app/text.py": f"# TODO: use this for titles.\n{LEFTOVER}"}, "kept on purpose"),
        (
            {"app/text.py": f"# Leaving it for later,\n# when titles\n# come back.\n{LEFTOVER}"},
            "kept on purpose",
        ),
        ({"app/text.py": f"{LEFTOVER}\n\n# print(_trim('a'))\n"}, "mentions it"),
        ({"app/sandbox/text.py": LEFTOVER}, "sandbox/"),
        ({"app/text.py": LEFTOVER.replace("_trim", "_debug_trim")}, "run by hand"),
        ({"app/text.py": "def trim(text):\n    return\n    print(text)\n"}, "switched off"),
        ({"app/text.py": LEFTOVER, "app/table.py": "print(1)\n" * 5001}, "almost no tests"),
        ({"app/__init__.py": "", "app/tests/__init__.py": "", "app/tests/kit.py": LEFTOVER}, "ships with"),
        ({"tests/make_data.py": LEFTOVER}, "nothing imports its file"),
    ],
)
def test_what_looks_wanted_ranks_lower(files, reason):
    wanted = candidate_of(files)
    assert wanted.strength < candidate_of({"app/text.py": LEFTOVER}).strength
    assert reason in wanted.evidence[-1]


@pytest.mark.parametrize(("unused", "used", "is_habit"), [(10, 9, True), (10, 10, False), (9, 0, False)])
def test_a_logger_that_most_modules_leave_unused_is_weak(unused, used, is_habit):
    header = "import logging\n\n_log = logging.getLogger(__name__)\n"
    files = {f"app/quiet{n}.py": header for n in range(unused)}
    files |= {f"app/loud{n}.py": f"{header}_log.info('loaded')\n" for n in range(used)}
    findings = findings_of(survey_of(files), "dead-code")
    assert [finding.candidate.strength < 0.5 for finding in findings] == [is_habit] * unused


def test_the_nearer_to_outsiders_the_lower():
    helper = LEFTOVER.replace("_trim", "trim")
    places = [
        {"tests/test_text.py": helper},
        {"app/_text.py": helper},
        {"app/text.py": helper},
        {"app/text.py": "class Text:\n    def trim(self): ...\n\n\nprint(Text)\n"},
    ]
    strengths = [candidate_of(files, "unused-public").strength for files in places]
    assert strengths == sorted(set(strengths), reverse=True)


def test_a_leftover_in_tests_ranks_below_one_in_the_product():
    in_tests, in_product = (candidate_of({path: LEFTOVER}) for path in ("tests/test_text.py", "app/text.py"))
    assert in_tests.strength < in_product.strength


def test_a_definition_that_a_mirror_file_uses_ranks_lower():
    shared = "".join(f"def {name}(): ...\n" for name in ("get", "put", "close"))
    files = {"app/aio/io.py": shared + LEFTOVER, "app/sync/io.py": f"{shared}{LEFTOVER}print(_trim)\n"}
    mirrored = candidate_of(files)
    assert mirrored.strength < candidate_of({"app/aio/io.py": shared + LEFTOVER}).strength
    assert "app/sync/io.py mirrors its file" in mirrored.evidence[-1]


def test_copies_that_a_patch_can_merge_rank_higher():
    body = "".join(f"    text = text.replace({old!r}, str({n}))\n" for n, old in enumerate("abcdef"))
    twins = "".join(f"def _{name}(text):\n{body}    return text\n\n\n" for name in ("one", "two"))
    survey = survey_of({"app/text.py": f"{twins}print(_one('a'), _two('b'))\n"})
    (finding,) = findings_of(survey, "duplicate-function")
    (unpatched,) = analyzers()["duplicate-function"].find(survey.project)
    assert finding.patch.check.passed
    assert unpatched.strength < finding.candidate.strength < 1


def test_a_constant_that_many_modules_set_may_be_for_an_outside_tool():
    def findings(count):
        return findings_of(
            survey_of({f"app/m{n}.py": "_DOC_SKIP = True\n" for n in range(count)}), "dead-code"
        )

    assert [each.patch.check.passed for each in findings(2)] == [True, True]
    assert ["outside tool" in each.declined for each in findings(3)] == [True] * 3


@pytest.mark.parametrize(("name", "is_bug"), [("__name__", True), ("", False)])
def test_a_logger_that_its_file_bypasses_is_a_bug_and_stays(name, is_bug):
    source = f"import logging\n\n_log = logging.getLogger({name})\nlogging.info('loaded')\n"
    (finding,) = findings_of(survey_of({"app/text.py": source}), "dead-code")
    assert finding.candidate.probable_bug == is_bug
    assert (finding.patch is None) == is_bug
    assert ("logging.info" in finding.candidate.why) == is_bug


def test_a_run_in_two_tests_ranks_far_below_one_in_three():
    run = "".join(f"    cart.{step}(shop.item({n}), count={n})\n" for n, step in enumerate("abcdefghij"))

    def strength(*endings):
        tests = "".join(f"def test_{end}(cart, shop):\n{run}    assert cart.{end}\n\n\n" for end in endings)
        return candidate_of({"tests/test_cart.py": tests}, "duplicate-block").strength

    assert 2 * strength("paid", "sent") < strength("paid", "sent", "lost") < 0.5


@pytest.mark.parametrize(("steps", "is_strong"), [("ab", False), ("abcde", True)])
def test_identical_tests_are_strong_unless_they_are_short(steps, is_strong):
    body = "".join(f"    assert cart.{step}(shop.item({step!r})) == 1\n" for step in steps)
    tests = f"def test_paid(cart, shop):\n{body}\n\ndef test_unpaid(cart, shop):\n{body}"
    assert (candidate_of({"tests/test_cart.py": tests}, "duplicate-function").strength >= 0.5) == is_strong


def strengths_in_application(files, kind):
    program = {"app/__init__.py": "", "app/__main__.py": "from app.cart import Cart\n\nprint(Cart)\n"}
    survey = survey_of(program | {"app/cart.py": "class Cart: ...\n"} | files, analysis={"application": True})
    return [finding.candidate.strength for finding in findings_of(survey, kind)]


@pytest.mark.parametrize("kind", ["dead-module", "test-only"])
def test_a_module_that_a_comment_keeps_is_weak(kind):
    test = "from app.fax import send\n\n\ndef test_send():\n    assert send('a')\n"
    files = {"tests/test_fax.py": test} if kind == "test-only" else {}
    code = "def send(text):\n    return text\n"
    (plain,) = strengths_in_application(files | {"app/fax.py": f"# Keep it short.\n{code}"}, kind)
    (kept,) = strengths_in_application(files | {"app/fax.py": f"# Keeping this around.\n{code}"}, kind)
    assert kept < 0.5 < plain


def test_a_small_accessor_that_only_tests_use_is_weak():
    test = "from app.cart import Cart\n\n\ndef test_weight():\n    assert Cart().weight() == 0\n"

    def strengths(steps):
        code = f"class Cart:\n    def weight(self):\n{steps}        return 0\n"
        return strengths_in_application({"app/cart.py": code, "tests/test_cart.py": test}, "test-only")

    assert strengths("") < [0.5] < strengths("        print(self)\n" * 3)
