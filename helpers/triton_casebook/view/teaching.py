"""Self-checks for exercises."""

from collections.abc import Callable
from typing import Any

from triton_casebook.view.cards import Card


def self_check(answer: Any, is_right: Callable[[Any], object], hint: str) -> Card:
    """Judge an exercise's ``answer``. ``None`` means not attempted, so that Run All finishes."""
    if answer is None:
        return Card("Not attempted", lines=["Fill in the cell above, run it, then run this one."])
    try:
        right = bool(is_right(answer))
    except Exception as error:  # whatever a learner's answer breaks is feedback, not a crash
        return Card("Not yet", "fault", [f"{type(error).__name__}: {error}", hint])
    return Card("Correct", "good") if right else Card("Not yet", "fault", [hint])
