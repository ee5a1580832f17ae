import re
from dataclasses import replace

from markdown_it import MarkdownIt

from sweeper.batch import wording
from sweeper.batch.plan import Cleanup, CommandResults
from sweeper.records import DiffCheck, Finding, Patch
from sweeper.store.batches import StoredReview, StoredRuling, StoredVote
from sweeper.store.patches import patch_digest
from sweeper.verifier.result import Doubt, Verification
from sweeper_analyzers.candidates import Candidate, Site

LOUD = (
    "Ask @octocat.\n/merge\n# Fixes #12, closes GH-3 and https://x.test/a/b/issues/4"
    " [skip ci] <img src=x> [a](b) a_b`<img>``c_d \\`<img>` `<!-- sweeper end -->`"
)
CHECK = DiffCheck(
    rules=(4, 5),
    violations=(),
    promised_lines=2,
    actual_lines=3,
    public_names_lost=("a.py:f",),
    verification=Verification(doubts=(Doubt(path="a.py", line=1, text=LOUD, key="f"),), shown=(LOUD,)),
)


def cleanup(text, path="src/shop/a.py", model=None, kind="semantic"):
    sites = (Site(path, 1, 2, "f"),)
    candidate = Candidate(
        kind=kind, variant="", title=text, why=text, sites=sites, lines_saved=2, evidence=(text,)
    )
    patch = Patch(diff="", paths=(path,), check=CHECK, model=model)
    return Cleanup("ab12", Finding(candidate=candidate, site_hashes=(), evidence_hash=""), patch, 1)


def test_code_and_model_text_stay_text():
    loud = cleanup(LOUD, "a`@b #1.py", model="vendor/writer")
    votes = [
        StoredVote("one", "vendor/yes", "approve", "Fine."),
        StoredVote("two", "vendor/no", "reject", LOUD),
    ]
    reviews = {"ab12": StoredReview(votes, StoredRuling("vendor/judge", "upheld", LOUD), False, [LOUD])}
    body = wording.description(
        [loud], reviews, ["@acme/web"], CHECK, CommandResults(LOUD, LOUD, checks=((LOUD, "passes"),))
    )
    assert wording.patches_in(body) == {"ab12": patch_digest(loud.patch)}
    body = body.rpartition("\n")[0]
    for text in (body, wording.title([loud]), wording.commit_message(loud)):
        assert not re.search(r"@\w|#\d|GH-\d|issues/\d|\[skip ci|<!--", text)
    assert not re.search("^/", body, re.M)
    assert not re.search("<img|<a |<h1", MarkdownIt().render(body))
    assert "**Dissent** from `vendor/no`" in body and "A model wrote this patch" in body
    assert "could not show that this change keeps behaviour" in body and "**Doubt:** Ask" in body
    assert "removes public names" in body and "no jury" not in body
    assert wording.commit_message(loud).endswith(
        "\n\nSweeper-Proposal: ab12\nSweeper-Written-By: vendor/writer\n"
    )


def test_the_subject_of_a_consolidation_says_what_was_done():
    block = cleanup("The same 9 lines occur twice in f", kind="duplicate-block")
    assert wording.commit_message(block).startswith("Extract the lines repeated in f\n")


def test_a_title_says_its_verb_once():
    mixed = [cleanup("x", kind="dead-code"), cleanup("x", kind="unused-import")]
    assert wording.title(mixed) == "Remove dead code and unused imports in src/shop/a.py"


def test_a_draft_opens_with_where_each_patch_is():
    draft = replace(cleanup("Remove x, as in old_shop/b.py:7"), waits_for="doubts")
    body = wording.description([draft], {"ab12": StoredReview([], None, False)}, [], CHECK, CommandResults())
    assert "- Remove x, as in `old_shop/b.py:7` (`src/shop/a.py:1`). The verifier" in body


def test_a_long_body_fits_the_forge():
    many = [cleanup("word " * 500)] * 100
    assert (
        len(wording.description(many, {"ab12": StoredReview([], None, False)}, [], CHECK, CommandResults()))
        < 65536
    )


def test_branch_names_are_valid_and_unique():
    odd = [cleanup("x", "src/Café ..lock/__init__.py")]
    assert wording.branch_name(odd, ()) == "sweeper/semantic-caf-lock"
    assert wording.branch_name(odd, {"sweeper/semantic-caf-lock"}) == "sweeper/semantic-caf-lock-2"
