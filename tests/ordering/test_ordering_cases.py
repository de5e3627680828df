"""The two cases, as the command runs them."""

import pytest

from support import cli_json
from triton_casebook import open_case, open_run, reproduce

pytestmark = pytest.mark.live


@pytest.mark.parametrize("case, fixes", [("reordering", 3), ("shuffled-tokens", 5)])
def test_only_the_fault_trials_show_the_fault(case, fixes):
    result = cli_json("reproduce", case)
    assert result["verdict"] == "reproduced"
    assert sum(trial["role"] == "fix" for trial in result["trials"]) == fixes
    for trial in result["trials"]:
        assert trial["total"] >= 200
        assert bool(trial["faults"]) == (trial["role"] == "fault"), trial
        assert not trial["faults"] or "arrived after" in trial["example"]
    pictures = open_run(result["run_dir"]).pictures()
    assert any("responses were late" in picture.title for picture in pictures)


def test_a_later_release_shuffles_in_spite_of_two_fixes_and_that_is_no_failure(current):
    run = reproduce("shuffled-tokens")
    assert (run.verdict, run.conclusion.exit_status) == ("reproduced", 0)
    assert all(trial.verify().status.endswith("seen") for trial in run.trials)


def test_a_later_release_keeps_a_streams_order_and_the_old_writer_beside_it_does_not(current):
    with open_case("reordering") as case:
        statuses = [case.run(name).status for name in ("one thread", "one thread, old writer")]
    assert statuses == ["no fault seen", "fault seen"]
