"""What reports and exports read: their own files, and the database."""

from collections.abc import Iterator
from importlib.resources import files

from sweeper.errors import SweeperError
from sweeper.masking import MASK, hide_literals, is_secret_file, mask, mask_file, secret_literals
from sweeper.records import readable
from sweeper.store.database import Database, Row

BACKLOG = "FROM backlog"
_SENTENCES = ("title", "why", "declined", "deferred", "dismissed_because")
_LISTS_OF_SENTENCES = ("observations", "doubts", "shown")


class Masker:
    """Hides credentials in all that is said of one proposal, as reports get uploaded."""

    def __init__(self, sites: list[Row], edits_secret_file: bool) -> None:
        # A sentence or a patch may quote a literal away from the name that gives it away.
        self._literals = {text for site in sites for text in secret_literals(site["path"], site["code"])}
        self._edits_secret_file = edits_secret_file

    def sentence(self, text: str) -> str:
        return text and mask(hide_literals(text, self._literals))

    def diff(self, text: str) -> str:
        if text and self._edits_secret_file:
            return MASK
        return text and hide_literals(mask_file("patch.diff", readable(text)), self._literals)


def asset(name: str) -> str:
    return (files("sweeper.report") / "assets" / name).read_text("utf-8")


def query(name: str) -> str:
    return (files("sweeper.report") / "queries" / f"{name}.sql").read_text("utf-8")


def with_code(chosen: str) -> str:
    """Return a query that adds their sites and diffs to the proposals which `chosen` selects."""
    return f"WITH chosen AS ({chosen})\n{query('proposals')}"


def masked_backlog(db: Database) -> list[Row]:
    return [proposal for proposal, _ in masked_proposals(db, BACKLOG)]


def masked_proposals(db: Database, chosen: str) -> Iterator[tuple[Row, Masker]]:
    """Yield the chosen proposals with their sites and diffs, masked, and each with its masker."""
    secret_patches = {
        proposal_id
        for proposal_id, paths in db.tuples("SELECT proposal_id, paths FROM patches")
        if any(map(is_secret_file, paths))
    }
    for proposal in db.rows(with_code(chosen)):
        masker = Masker(proposal["sites"], proposal["id"] in secret_patches)
        for column in _SENTENCES:
            proposal[column] = masker.sentence(proposal[column])
        for column in _LISTS_OF_SENTENCES:
            proposal[column] = proposal[column] and list(map(masker.sentence, proposal[column]))
        for site in proposal["sites"]:
            site["code"] = MASK if is_secret_file(site["path"]) else mask_file(site["path"], site["code"])
        proposal["diff"] = masker.diff(proposal["diff"])
        yield proposal, masker


def last_sweep(db: Database) -> Row:
    for row in db.rows(query("last_sweep")):
        return row
    raise SweeperError(f"{db.path} holds no sweep. Run `sweeper sweep` first.")
