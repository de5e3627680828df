"""The two cases, as the command runs them."""

import pytest

from support import cli_json
from triton_casebook import open_run

pytestmark = pytest.mark.live


@pytest.mark.parametrize("case, fixes", [("reordering", 3), ("shuffled-tokens", 2)])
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
