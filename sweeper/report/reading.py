"""What reports and exports read: their own files, and the database."""

from importlib.resources import files

from sweeper.errors import SweeperError
from sweeper.masking import MASK, hide_literals, is_secret_file, mask, mask_file, secret_literals
from sweeper.records import readable
from sweeper.store.database import Database, Row

_SENTENCES = ("title", "why", "declined", "deferred")
_LISTS_OF_SENTENCES = ("observations", "doubts", "shown")


def asset(name: str) -> str:
    return (files("sweeper.report") / "assets" / name).read_text("utf-8")


def query(name: str) -> str:
    return (files("sweeper.report") / "queries" / f"{name}.sql").read_text("utf-8")


def masked_backlog(db: Database) -> list[Row]:
    """Return the backlog with its sites and diffs. Credentials are masked, as these files get uploaded."""
    secret_patches = {
        proposal_id
        for proposal_id, paths in db.tuples("SELECT proposal_id, paths FROM patches")
        if any(map(is_secret_file, paths))
    }
    proposals = db.rows(query("proposals"))
    for proposal in proposals:
        if proposal["id"] in secret_patches:
            proposal["diff"] = MASK
        _mask_proposal(proposal)
    return proposals


def _mask_proposal(proposal: Row) -> None:
    """Mask the secrets in a proposal's sentences, code and diff, in place."""
    # A sentence or a patch may quote a literal away from the name that gives it away.
    literals = {text for site in proposal["sites"] for text in secret_literals(site["path"], site["code"])}

    def masked(text: str) -> str:
        return mask(hide_literals(text, literals))

    for column in _SENTENCES:
        proposal[column] = proposal[column] and masked(proposal[column])
    for column in _LISTS_OF_SENTENCES:
        proposal[column] = proposal[column] and list(map(masked, proposal[column]))
    for site in proposal["sites"]:
        site["code"] = MASK if is_secret_file(site["path"]) else mask_file(site["path"], site["code"])
    if proposal["diff"]:
        proposal["diff"] = hide_literals(mask_file("patch.diff", readable(proposal["diff"])), literals)


def last_sweep(db: Database) -> Row:
    for row in db.rows(query("last_sweep")):
        return row
    raise SweeperError(f"{db.path} holds no sweep. Run `sweeper sweep` first.")
