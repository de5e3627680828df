"""What the distances of one output say: which answers deviate, whose they are, and whether chance will do."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from triton_casebook.answers.measures import AFTER_ANOTHER

ROUNDING = {"FP16": 0.01, "BF16": 0.05}
"""How far the batch may move an answer by rounding alone, as a share of its size."""
FULL_ROUNDING = 1e-4
# An output of any type may have been computed in fewer bits. Only a larger move is certainly no rounding.
_HIDDEN_ROUNDING, _HIDDEN_ON_A_GPU = 0.005, 0.05
_CHANCE = 1e-3
_ENOUGH_TURNS, _MANY_ANSWERS, _ENOUGH_REPEATS = 8, 8, 18


class Output:
    """``history`` holds only answers, with the column ``is_alone``."""

    def __init__(self, history: pd.DataFrame, about: Mapping[str, Any], may_use_gpu: bool) -> None:
        self.history, self.name, self.type, self.size = history, about["name"], about["type"], about["size"]
        self._apart = pd.DataFrame(about["apart"], columns=["input", "nearest", "farthest"]).set_index(
            "input"
        )
        self.is_float, self._may_use_gpu = self.type.startswith(("FP", "BF")), may_use_gpu
        self.rounding = ROUNDING.get(self.type, FULL_ROUNDING)
        hidden = _HIDDEN_ON_A_GPU if may_use_gpu and self.is_float else _HIDDEN_ROUNDING
        self._beyond_rounding = max(2 * self.rounding, hidden)
        self.is_alone, self.distance = history["is_alone"], self.column("distance")
        self.noise = float(self.distance[self.is_alone].fillna(0).max()) if self.is_alone.any() else 0.0
        self.varies = self.noise > self.rounding

    def column(self, measure: str) -> "pd.Series[Any]":
        return self.history.get(f"{measure}:{self.name}", pd.Series(math.nan, self.history.index))

    @cached_property
    def tells_apart(self) -> bool:
        """Whether different inputs get different answers, by more than one input's answers differ."""
        return bool((self._apart["farthest"] > max(self.rounding, 3 * self.noise)).any())

    @cached_property
    def _unique(self) -> "pd.Index[int]":
        """The inputs whose answer no other input has."""
        return self._apart.index[self._apart["nearest"] > self.rounding]

    @cached_property
    def deviates(self) -> "pd.Series[bool]":
        is_surplus = self.column("longer").notna() & (not self.is_float)
        return (self.distance > self.rounding) | is_surplus

    @cached_property
    def owners(self) -> "pd.Series[float]":
        """Whose answer it is. Among few possible answers any wrong one is someone's, so none is named."""
        if 2 * len(self._unique) < len(self._apart):
            return pd.Series(math.nan, self.history.index)
        gap, nearest = self.column("gap"), self.column("nearest")
        slack = 2 * self.noise if self.is_float and self._seldom_alone is None else 0
        fits = (gap <= max(self.rounding, slack)) & (self.distance > 5 * gap) & nearest.isin(self._unique)
        return nearest.where(fits, self.column("lender")).where(self.deviates)

    @cached_property
    def _seldom_alone(self) -> "pd.Series[bool] | None":
        """The deviations alone, if nearly all answers alone are as they should be."""
        deviates = self.deviates & self.is_alone
        return deviates if deviates.sum() <= self.is_alone.sum() / 10 else None

    @cached_property
    def reordered(self) -> "pd.Series[bool]":
        """A model that samples would also send other responses, not only the same in another order."""
        rows = self.column("reordered").notna()
        return rows & bool((rows | ~self.deviates)[self.is_alone].all())

    @cached_property
    def keeps_state(self) -> bool:
        """All its answers after one input lie apart from all those after the other. Chance does that about
        once in 24,000 times."""
        for pulls in (self.column(each).dropna() for each in ("pull", "pull_of_change")):
            if self.is_unsettled and len(pulls) >= _ENOUGH_REPEATS:
                ranges = pulls.groupby(self.history["after"]).agg(["min", "max"])
                if ranges["min"].max() > ranges["max"].min():
                    return True
        return False

    @cached_property
    def is_unsettled(self) -> bool:
        """It differs alone. A large running total moves little, but no less than it does between inputs."""
        differs = self.varies or (self.noise > 0 and not self.tells_apart)
        return differs and not (self.reordered & self.is_alone).any()

    @cached_property
    def only_describes(self) -> bool:
        """It may report on the run, as a batch size or a time does, and so rightly change in company."""
        is_small = self.size <= 1 or (self.size <= 4 and not self.is_float)
        return is_small and (self.varies or not self.tells_apart)

    @cached_property
    def suspects(self) -> "pd.Series[bool]":
        """The answers in company that moved by more than those alone do, and by more than any rounding."""
        rows = self.deviates & ~self.is_alone & ~self.reordered
        if self.only_describes or (self.varies and not (self.is_float and self.tells_apart)):
            return rows & False
        is_far = self.distance > max(self._beyond_rounding, 3 * self.noise)
        is_owned = self.owners.notna() & (self.distance > 3 * self.noise)
        is_mostly_owned = (rows & is_owned).sum() >= 0.8 * rows.sum()
        return rows & (
            is_far | (self.column("longer").notna() & (not self.is_float)) | (is_owned & is_mostly_owned)
        )

    @cached_property
    def is_proven(self) -> bool:
        """Whether sampling could hardly have put all of ``suspects`` in company and none alone."""
        history = self.history[self.distance.notna()]
        alone = history[history["is_alone"] & (history["phase"] != AFTER_ANOTHER)]
        # A clock or a reload would also have changed the answers that were asked for alone, later.
        seen = history[self.suspects[history.index] & (history["turn"] < alone["turn"].max())]
        company = history[~history["is_alone"]]
        tries, controls = company["input"].value_counts(), alone["input"].value_counts() - 1
        chance = math.prod(
            math.comb(tries[number], count) / math.comb(tries[number] + controls.get(number, 0), count)
            for number, count in seen["input"].value_counts().items()
        )
        # One throw of a die can decide a whole batch, so it must also recur.
        turns = seen["turn"].nunique()
        of_that_kind = company["turn"][company["phase"].isin(seen["phase"])].nunique()
        return bool(chance <= _CHANCE and turns >= min(_ENOUGH_TURNS, max(2, of_that_kind / 2)))

    @cached_property
    def is_plainly_crossed(self) -> bool:
        """Among many possible answers, chance does not give exactly another input's, so once is enough."""
        is_rich = len(self._unique) >= max(_MANY_ANSWERS, 0.75 * len(self._apart))
        alone, is_owned = self._seldom_alone, self.owners.notna() & (self.distance > self._beyond_rounding)
        if not is_rich or alone is None or not is_owned[alone].all():
            return False
        return bool(is_owned.any() and 2 * is_owned.sum() >= self.deviates.sum())

    @cached_property
    def may_have_tipped(self) -> bool:
        """Rounding can tip a near tie: a label of a few inputs, or on a GPU, a text from that word on."""
        if self.is_float or self.owners[self.suspects].notna().any():
            return False
        is_few = 10 * self.history["input"][self.suspects].nunique() <= len(self._apart)
        is_text = self.type == "BYTES" or self.size > 1 or "responses" in self.history
        return is_few or (self._may_use_gpu and is_text)

    @cached_property
    def wrong(self) -> "pd.Series[bool]":
        if self.is_plainly_crossed:
            return (
                self.deviates
                & ~self.reordered
                & (self.owners.notna() | (self.distance > self._beyond_rounding))
            )
        return self.suspects & bool(self.suspects.any() and self.is_proven and not self.may_have_tipped)
