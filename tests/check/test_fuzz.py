"""Damaged and templated configs: no crash, no hang, and nothing made worse."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from check.builders import LONG_CONFIGS, decoupled_config, ensemble, step_config, write_repository
from triton_casebook.ensembles import check, fix

# Shrinking would take minutes, and four edits are few enough to read.
FUZZ = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)), phases=[Phase.generate])
CONFIGS = {
    "m": step_config(
        batch=4, more="instance_group { count: 2 }\ndynamic_batching { preferred_batch_size: [2] }"
    ),
    "n": step_config(batch=4),
    "source": decoupled_config(batch=4),
    "e": str(ensemble("IN X", "A B J Y", "IN > m > A", "IN > n > B", "A B > m > J", "X > n > Y", batch=4)),
    "s": str(ensemble("a", "x y", "a > source > x", "x > m > y", batch=4)),
    "outer": str(ensemble("IN", "OUT", "IN > s > OUT", batch=4)),
}
BLANKS = ["${x}", "$X", "MAX_BATCH", "{{ x }}", "#x", "TYPE_#DTYPE", '"${x}"', "@X@"]
PIECES = [
    *BLANKS,
    *"{}[]<>:,;#\"'\\\n\0",
    "",
    "-1",
    "0",
    "99",
    "1e9",
    "9" * 30,
    "true",
    '""',
    '"A"',
    '"IN"',
    '"e"',
]
PIECES += ['"../m"', '"\\377"', '"<b>$x$\\n"', "é", "step", "input_map", "{% if x %}", "optional: true"]
TOKEN = re.compile(r'"[^"]*"|[\w-]+|\S')
VALUE = re.compile(r'(?<=: )(?:"[^"]*"|[\w-]+)|(?<=\[)\d+')


def edits(pieces):
    edit = st.tuples(st.sampled_from(list(CONFIGS)), st.integers(0, 10_000), st.sampled_from(pieces))
    return st.lists(edit, min_size=1, max_size=4)


def edited(pattern, changes):
    configs = {}
    for name, text in CONFIGS.items():
        spots = [spot.span() for spot in pattern.finditer(text)]
        chosen = {spots[position % len(spots)]: piece for model, position, piece in changes if model == name}
        for (start, end), piece in sorted(chosen.items(), reverse=True):
            text = text[:start] + piece + text[end:]
        configs[name] = text
    return configs


def check_and_fix(configs):
    with tempfile.TemporaryDirectory() as scratch:
        before = check(write_repository(Path(scratch, "before"), **configs))
        result = fix(before.path, Path(scratch, "after"))
    json.dumps([before.to_json(), result.to_json()])
    assert all(line.isprintable() for line in f"{before.text()}\n{result.text()}".split("\n"))
    had = {(finding.model, finding.code) for finding in before.findings}
    assert {(f.model, f.code) for f in result.unfixed if f.severity == "error"} <= had
    return before


@FUZZ
@given(st.sampled_from([TOKEN, VALUE]), edits(PIECES))
@pytest.mark.slow
def test_damage_anywhere(pattern, changes):
    check_and_fix(edited(pattern, changes))


@FUZZ
@given(edits([blank for blank in BLANKS if blank != '"${x}"']))
@pytest.mark.slow
def test_a_placeholder_for_any_value_never_makes_a_load_error(changes):
    errors = check_and_fix(edited(VALUE, changes)).errors
    assert [error for error in errors if error.code != "nested-output-subset"] == []


@pytest.mark.parametrize("shape", LONG_CONFIGS)
def test_a_config_that_repeats_one_piece_is_read(tmp_path, shape):
    assert check(write_repository(tmp_path, m=step_config(), long=LONG_CONFIGS[shape](1000))).findings
