"""Take the reader's input values out of an error's text, where a model has quoted them."""

import dataclasses
import functools
import re
from collections.abc import Collection, Sequence

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.probe.input_file import Inputs
from triton_casebook.runs import Evidence

WITHHELD = "<value>"
_NUMBER = r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_PIECE = re.compile(
    rf"""(?P<bytes>(?<!\w)b(?:'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?))"""
    rf"|(?P<numbers>(?<![\w.])(?<!\.py\(){_NUMBER}(?:[ ,\[\]\n]{{1,20}}{_NUMBER})*(?!\w))"
    r"|(?P<word>(?:\\x[0-9a-f]{2}|\\u[0-9a-f]{4})+|\w+)"
)
# Triton's errors and Python's are made of these, and could not be read without them.
_OUR_WORDS = """
and are at be but can cannot class data error exceeds execute expected expects failed file flag for from got
has in inference input inputs instance invalid is least made maximum memory message missing model more must
no not object of one output outputs pool process python queue request requests required response server set
shape shared size specify start step steps than the to type unexpected value was while with
"""
_READ_OF_EACH = 100_000


class Echoes:
    """It knows no value until it is told of them, which needs the model's config."""

    _entries: Sequence[Inputs] = ()

    def learn(self, entries: Sequence[Inputs], configs: Collection[ModelConfig]) -> None:
        self._entries = entries
        names = [each.name for config in configs for each in (config, *config.input, *config.output)]
        self._kept = {word for text in (_OUR_WORDS, *names) for word in re.findall(r"\w+", text.casefold())}

    @functools.cached_property
    def _texts(self) -> list[str]:
        arrays = (values for entry in self._entries for values in entry.values() if values.dtype.kind == "O")
        return [
            item[:_READ_OF_EACH].decode(errors="replace").casefold() for each in arrays for item in each.flat
        ]

    @functools.cached_property
    def _text(self) -> str:
        return "\n".join(self._texts)

    @functools.cached_property
    def _numbers(self) -> np.ndarray:
        arrays = (values for entry in self._entries for values in entry.values() if values.dtype.kind != "O")
        return np.unique(np.concatenate([np.empty(0), *(each.ravel().astype(np.float64) for each in arrays)]))

    def without(self, text: str) -> str:
        if not self._entries:
            return text
        for whole in {each for each in self._texts if 8 <= len(each) <= len(text) and each not in self._kept}:
            if whole in text.casefold():
                text = re.sub(re.escape(whole), WITHHELD, text, flags=re.IGNORECASE)
        text = _PIECE.sub(lambda found: WITHHELD if self._is_echo(found) else found[0], text)
        return re.sub(rf"{WITHHELD}(?:[^\w'\"<]{{1,3}}{WITHHELD})+", WITHHELD, text)

    def _is_echo(self, found: re.Match[str]) -> bool:
        if found["numbers"]:
            numbers = re.findall(_NUMBER, found[0])
            decimals = sum("." in each for each in numbers)
            if decimals > 1:  # a printed tensor, perhaps one that was computed from an input
                return True
            if len(numbers) > 1 and sum(map(self._is_given, numbers)) > 1:
                return True
            return any(len(each) > 2 and self._is_given(each) for each in numbers)
        word = found[0].casefold()
        if found["bytes"] or word.startswith("\\"):
            return True
        if word in self._kept or (len(word) < 3 and word.isascii()):
            return False
        return word in self._text if len(word) > 3 else bool(re.search(rf"\b{word}\b", self._text))

    def _is_given(self, written: str) -> bool:
        """As far as it was printed."""
        number, digits = float(written), len(written.partition(".")[2])
        slack = max(0.5 * 10.0**-digits, 1e-6 * abs(number)) if digits else 0
        low, high = np.searchsorted(self._numbers, [number - slack, np.nextafter(number + slack, np.inf)])
        return bool(high > low) or written in self._text

    def removed(self, evidence: Evidence, log: str) -> Evidence:
        """From the texts of the failed requests."""
        history = evidence.history
        if not self._entries or "status" not in history:
            return evidence
        details = history["detail"][history["status"] != "OK"]
        cleaned = details.map({text: self.without(text) for text in details.unique()})
        history = history.assign(detail=cleaned.reindex(history.index).fillna(history["detail"]).astype(str))
        facts = {
            key: self.without(each) if key == "refusal" else each for key, each in evidence.facts.items()
        }
        return dataclasses.replace(evidence, history=history, facts=facts)
