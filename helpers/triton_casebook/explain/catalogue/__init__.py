"""Every error that ``explain`` knows, from the files here. ``Entry`` describes their keys."""

from pathlib import Path
from typing import Any, NamedTuple

import rtoml

from triton_casebook.explain.entry import Cause, Entry, Role


class Topic(NamedTuple):
    name: str
    title: str
    entries: list[Entry]


def declared(name: str) -> dict[str, Any]:
    return rtoml.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def _topic(name: str) -> Topic:
    file = declared(name)
    return Topic(name, file["title"], [_entry(name, **keys) for keys in file["entry"]])


def _entry(topic: str, area: str, role: str = "cause", cause: Any = (), **keys: Any) -> Entry:
    causes = [Cause(**each) for each in cause]
    return Entry(topic=topic, area=area, kind=_KINDS[area], role=Role[role.upper()], causes=causes, **keys)


_INDEX = declared("index")
_KINDS = {area: kind for kind, areas in _INDEX["areas"].items() for area in areas}
TOPICS = [_topic(name) for name in _INDEX["topics"]]
ENTRIES = {entry.code: entry for topic in TOPICS for entry in topic.entries}
