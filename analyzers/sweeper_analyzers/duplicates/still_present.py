"""Whether copies are still there after a patch, whoever wrote it and wherever it moved them."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

from sweeper_analyzers.analyzer import FactsByPath
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.duplicates.fix_spec import Locator, read_spec
from sweeper_analyzers.duplicates.fragments import Variant, column
from sweeper_analyzers.fingerprints import Body, Column

Span = tuple[str, int, int]
_LEAST_SHARE_REMOVED = 1 / 3


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether no set of copies is gone. One is enough, as a plan may cover only some sites."""
    if candidate.variant == Variant.SPELLED_OUT:
        return _is_still_spelled_out(candidate, before, after)
    sites = [(site.path, site.start_line, site.end_line) for site in candidate.sites]
    jobs = read_spec(candidate.plan.orders).jobs if candidate.plan else ()
    targets = [sites, *(list(_spans(job.places, before)) for ways in jobs for job in ways)]
    planned = candidate.plan.paths if candidate.plan else ()
    paths = before.keys() & {*planned, *(site.path for site in candidate.sites)}
    old = _statements(((path, 1, before[path].lines) for path in paths), before)
    new = _statements(((path, 1, after[path].lines) for path in paths), after)
    for spans in targets:
        everywhere: Counter[int] = Counter()
        once: Counter[int] = Counter()
        for span in spans:
            found = _statements([span], before)
            everywhere += found
            once |= found
        surplus = everywhere - once
        if surplus and (surplus & (old - new)).total() >= _LEAST_SHARE_REMOVED * surplus.total():
            return False
    return True


def _is_still_spelled_out(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether the sites' files hold the expression of the helper, which is the first site, no less often."""
    helper, paths = candidate.sites[0], {site.path for site in candidate.sites}
    indexes = before[helper.path].find(helper.symbol)
    keys = {body.returned for body in before[helper.path].bodies if body.function in indexes}

    def count(facts: FactsByPath) -> int:
        bodies = (body for path in paths for body in facts[path].bodies)
        return sum(key in keys for body in bodies for key in array("I", body.expressions))

    return count(after) >= count(before)


def _spans(places: Iterable[Locator], facts: FactsByPath) -> Iterator[Span]:
    for place in places:
        if found := place.locate(facts[place.path]):
            body, rows = found
            starts, ends = column(body, Column.START_LINE), column(body, Column.END_LINE)
            yield place.path, starts[rows[0]], ends[rows[-1]]


def _statements(spans: Iterable[Span], facts: FactsByPath) -> Counter[int]:
    """How often each statement occurs, its literals and the names of its variables aside."""
    found: Counter[int] = Counter()
    for path, first, last in spans:
        definitions = facts[path].definitions
        for body in facts[path].bodies:
            if definitions[body.function].start_line <= last and first <= definitions[body.function].end_line:
                found.update(key for key, line in _rows(body) if first <= line <= last)
    return found


def _rows(body: Body) -> Iterator[tuple[int, int]]:
    return zip(column(body, Column.LOOSE), column(body, Column.START_LINE), strict=True)
