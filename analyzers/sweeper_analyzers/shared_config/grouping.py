"""Groups dicts and keyword sets by the values they share, through an index of those values."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from sweeper_analyzers.fingerprints import LiteralSet
from sweeper_analyzers.link.modules import PyModule

FEWEST_SITES = 3
FEWEST_SHARED = 3
_MOST_TRIES = 200
Item = tuple[str, str]


class ConfigSite(Struct, frozen=True, eq=False):
    module: PyModule
    literals: LiteralSet


class ConfigGroup(Struct, frozen=True):
    members: list[ConfigSite]
    shared: list[Item]

    @property
    def overlap(self) -> float:
        """The share of values in common, in the member where it is least."""
        return len(self.shared) / max(len(member.literals.items) for member in self.members)


def find_groups(members: list[ConfigSite], least_overlap: float) -> Iterator[ConfigGroup]:
    """Yield groups that share no member. Those below the overlap come last, from what is left."""
    holders: defaultdict[Item, set[ConfigSite]] = defaultdict(set)
    for member in members:
        for item in member.literals.items:
            if item[1]:
                holders[item].add(member)
    common = {item for item, holding in holders.items() if len(holding) >= FEWEST_SITES}
    seeds = Counter(frozenset(common.intersection(member.literals.items)) for member in members)
    ranked = [seed for seed in seeds if len(seed) >= FEWEST_SHARED]
    ranked.sort(key=lambda seed: (-seeds[seed] * len(seed), sorted(seed)))
    order = {member: position for position, member in enumerate(members)}
    free = set(members)
    for threshold in (least_overlap, least_overlap / 2):
        for seed in ranked[:_MOST_TRIES]:
            items = sorted(seed, key=lambda item: (-len(holders[item]), item))
            if best := _best_core(items, holders, free, threshold):
                free -= best
                chosen = sorted(best, key=order.__getitem__)
                shared = [item for item in chosen[0].literals.items if best <= holders.get(item, set())]
                yield ConfigGroup(chosen, shared)


def _best_core(
    items: list[Item], holders: dict[Item, set[ConfigSite]], free: set[ConfigSite], threshold: float
) -> set[ConfigSite]:
    """Return the members that spare the most repetition, trying ever more of the items as their core."""
    best: set[ConfigSite] = set()
    most = 0
    holding = free
    for size, item in enumerate(items, 1):
        holding = holding & holders[item]
        if len(holding) < FEWEST_SITES:
            break
        if size >= FEWEST_SHARED:
            close = {member for member in holding if size / len(member.literals.items) >= threshold}
            if len(close) >= FEWEST_SITES and (len(close) - 1) * size > most:
                best, most = close, (len(close) - 1) * size
    return best
