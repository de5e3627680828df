"""What the text around a message does to the order of its causes."""

import pytest

from triton_casebook.explain.entry import Cause, Entry
from triton_casebook.versions import Version

CAUSES = [Cause("a", "", "", ""), Cause("b", "", "", ""), Cause("new", "", "", "", "client-shm-flag")]
ANY = dict.fromkeys(["code", "topic", "area", "kind", "example", "source"], "any")
ENTRY = Entry(**ANY, means="something", causes=CAUSES)


@pytest.mark.parametrize(
    ("values", "release", "names"),
    [
        ({}, None, ["a", "b", "new"]),
        ({"first": "b"}, None, ["b", "a", "new"]),
        ({"only": ("b", "new"), "first": "new"}, None, ["new", "b"]),
        ({"only": ("new",)}, Version(2, 51), ["a", "b"]),
    ],
)
def test_the_text_orders_the_causes_and_never_leaves_none(values, release, names):
    assert [each.name for each in ENTRY.advice(values, release).candidates] == names


@pytest.mark.parametrize(
    ("means", "values", "certain"),
    [("it is so", {}, True), ("it is so", {"unsure": True}, False), ("it is probably so", {}, False)],
)
def test_a_hedged_reading_is_not_certain(means, values, certain):
    assert Entry(**ANY, means=means, fix="mend it.").advice(values, None).certain is certain
