"""What a result says. It lists the questions that it was asked, and ``conclude`` alone makes a mark of them.

Terminal, card, page, figure, JSON and exit status all repeat that conclusion.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

Tone = Literal["fault", "unsure", "good", "plain"]
Answer = Literal["fault", "failed", "suspected", "not-seen", "clear"]
"""Worst first.

- ``fault``: it was seen.
- ``failed``: not seen, because a step that was asked for could not be done.
- ``suspected``: not seen, but there is a sign of it, such as a warning.
- ``not-seen``: it could be there without showing. A file was not read, a line skipped, a load too short.
- ``clear``: we looked, could have seen it, and it was not there.
"""
ANSWERS: tuple[Answer, ...] = get_args(Answer)
_TONES: dict[Answer, Tone] = {"fault": "fault", "clear": "good"}


@dataclass(frozen=True)
class Question:
    about: str
    """What was looked for, in a few words: "a hang", "the config of 'ranker'"."""
    answer: Answer
    says: str = ""
    """What was seen, or why it could not be. It may become the headline, so it names the model."""
    is_expected: bool = False
    """For a fault that we set out to show, as a case does. It gets its cross, and fails no command."""


@dataclass(frozen=True)
class Conclusion:
    """Made by ``conclude``. ``good`` is shown as a tick."""

    tone: Tone
    headline: str
    exit_status: int = 0
    questions: tuple[Question, ...] = ()

    @property
    def not_seen(self) -> list[str]:
        """What could be there without showing, each with the reason."""
        return [_said(each) for each in self.questions if each.answer in ("failed", "not-seen")]

    def to_json(self) -> dict[str, Any]:
        return {"tone": self.tone, "headline": self.headline, "questions": list(map(asdict, self.questions))}


def conclude(subject: str, questions: Iterable[Question], otherwise: str = "no fault was seen") -> Conclusion:
    """The mark, the headline and the exit status. A tick needs at least one question, and all of them clear.

    The headline is the ``subject``, if any, and what the first of the worst questions says. ``otherwise``
    takes its place where every question is clear, or none was asked.
    """
    asked = tuple(sorted(questions, key=lambda each: ANSWERS.index(each.answer)))
    worst = asked[0].answer if asked else None
    said = otherwise if worst in (None, "clear") else _said(asked[0])
    more = sum(each.answer == worst for each in asked) - 1
    if more > 0 and worst in ("fault", "suspected"):
        said = f"{said.removesuffix('.')} (and {more:,} more)"

    status = 0
    if any(each.answer == "fault" and not each.is_expected for each in asked):
        status = 1
    elif any(each.answer == "failed" for each in asked):
        status = 2
    tone = _TONES.get(worst, "unsure") if worst else "plain"
    return Conclusion(tone, f"{subject}: {said}" if subject else said, status, asked)


def _said(question: Question) -> str:
    return question.says or question.about
