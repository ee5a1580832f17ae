"""The budget. Every call reserves its upper bound first, so the caps hold however calls overlap."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sweeper.config.jury import Budget, Stage


class NoAnswer(Exception):
    """A seat gave nothing usable. The message is safe to show and to store."""


class OutOfBudget(NoAnswer):
    def __init__(self, stage: Stage, setting: str, needed: int) -> None:
        super().__init__(f"out of budget ({setting})")
        self.stage = stage
        self.setting = setting
        self.needed = needed
        """The tokens that had to be free."""


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    dollars: float = 0.0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.dollars + other.dollars)


@dataclass(frozen=True, eq=False)
class Hold:
    stage: Stage
    amount: Amount


class Ledger:
    """Holds are several times the real use, so a refusal comes only once waiting cannot free enough."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.spent_by_stage: defaultdict[Stage, Amount] = defaultdict(Amount)
        self._reserved_ahead: set[Hold] = set()
        self._in_flight: set[Hold] = set()
        self._in_turn: Sequence[Hold] = ()
        """The advance holds of a panel that has the last of the budget to itself."""
        self._calls_waiting = 0
        self._kept_share = 0.0
        self._changed = asyncio.Event()

    @property
    def spent(self) -> Amount:
        return sum(self.spent_by_stage.values(), Amount())

    @contextmanager
    def keeping(self, share: float) -> Iterator[None]:
        """Keep a share of the budget, in tokens and in dollars, from the calls made within the block."""
        before, self._kept_share = self._kept_share, share
        try:
            yield
        finally:
            self._kept_share = before

    async def reserve_ahead(self, bounds: Sequence[Hold], likely: Sequence[Hold]) -> Sequence[Hold]:
        """Set aside room for all of several future calls, or for none. Work under way goes first.

        Where their upper bounds do not fit together, the calls can still take turns, as each gives back most
        of its hold. Then each bound must fit beside the likely use of the others, with nothing else running.
        """
        turns = [[*likely[:index], bound, *likely[index + 1 :]] for index, bound in enumerate(bounds)]
        turns.sort(key=lambda holds: -sum(hold.amount.tokens for hold in holds))
        while True:
            for holds in turns:
                self._require(holds)
            if not self._calls_waiting and self._reserved_ahead.isdisjoint(self._in_turn):
                if not self._broken_cap([*self._reserved_ahead, *self._in_flight, *bounds]):
                    self._reserved_ahead.update(bounds)
                    return bounds
                if not self._reserved_ahead and not self._in_flight:
                    self._reserved_ahead.update(likely)
                    self._in_turn = likely
                    return likely
            await self._changed.wait()

    def release(self, reserved: Iterable[Hold]) -> None:
        self._reserved_ahead.difference_update(reserved)
        self._wake()

    async def reserve(self, hold: Hold, advance_hold: Hold | None = None) -> None:
        """Take room for a call that is about to be made, in exchange for its advance hold if it has one."""
        self._calls_waiting += 1
        try:
            if advance_hold:
                self.release([advance_hold])
            while refusal := self._broken_cap([*self._reserved_ahead, *self._in_flight, hold]):
                # Advance holds are no reason to wait: their owners may be waiting too.
                if not self._in_flight:
                    raise refusal
                self._require([hold])
                await self._changed.wait()
            self._in_flight.add(hold)
        finally:
            self._calls_waiting -= 1
            self._wake()

    def settle(self, hold: Hold, used: Amount) -> None:
        self._in_flight.remove(hold)
        self.spent_by_stage[hold.stage] += used
        self._wake()

    def _require(self, holds: Sequence[Hold]) -> None:
        if refusal := self._broken_cap(holds):
            raise refusal

    def _broken_cap(self, holds: Sequence[Hold]) -> OutOfBudget | None:
        """Return the error for the first cap that the holds would exceed, or None if they fit."""
        total = sum((hold.amount for hold in holds), self.spent)
        for stage, cap in self.budget.stages.items():
            held = sum(hold.amount.tokens for hold in holds if hold.stage == stage)
            if held and self.spent_by_stage[stage].tokens + held > cap:
                return OutOfBudget(stage, f"budget.stages.{stage}", held)
        needed = total.tokens - self.spent.tokens
        usable = 1 - self._kept_share
        if total.tokens > usable * self.budget.tokens:
            return OutOfBudget(holds[-1].stage, "budget.tokens", needed)
        if self.budget.dollars is not None and total.dollars > usable * self.budget.dollars:
            return OutOfBudget(holds[-1].stage, "budget.dollars", needed)
        return None

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()
