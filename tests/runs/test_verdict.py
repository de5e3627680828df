import pandas as pd
import pytest

from triton_casebook.runs import Run, Trial, before_after
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.trial import upper_bound

SERVER = {"name": "triton", "version": "2.33.0", "device": "CPU"}


def trial(role, *outcomes, name=None, text="text", **fields):
    history = pd.DataFrame({"outcome": list(outcomes), "detail": [text] * len(outcomes)})
    return Trial(name or role, role, history, server=SERVER, **fields)


@pytest.mark.parametrize(
    ("trials", "verdict"),
    [
        ([trial("control", "ok"), trial("fault", "ok", "fault"), trial("fix", "ok")], "reproduced"),
        ([trial("fault", "fault", doubt="few cores")], "reproduced"),
        ([trial("fault", "fault"), trial("fix", not_run="needs 2.36")], "reproduced"),
        ([trial("control", "ok"), trial("fault", "ok")], "not-reproduced"),
        ([], "inconclusive"),
        ([trial("fault")], "inconclusive"),
        ([trial("fault", not_run="no")], "inconclusive"),
        ([trial("fault", "ok", doubt="one core")], "inconclusive"),
        ([trial("fault", "fault", "error")], "reproduced"),
        ([trial("fault", "ok", "unfinished")], "inconclusive"),
        ([trial("fault", "fault", failure="the server died")], "reproduced"),
        ([trial("control", "fault", expected=False), trial("fault", "fault")], "inconclusive"),
        ([trial("fault", "fault"), trial("fix", "error")], "reproduced"),
    ],
)
def test_verdict(trials, verdict):
    run = Run("case", provenance(), trials)
    assert run.verdict == verdict and verdict in repr(run).splitlines()[0]


@pytest.mark.parametrize(
    "wrong",
    [trial("fault", "ok", expected=True), trial("fix", "fault", expected=False), trial("fix", "error")],
)
def test_verify_refuses_what_contradicts_the_case(wrong):
    with pytest.raises(AssertionError):
        wrong.verify()


@pytest.mark.parametrize(
    ("trials", "status"),
    [
        ([trial("fault", *["fault"] * 279, "unfinished", expected=True)], 0),
        ([trial("fault", "ok", expected=False)], 0),
        ([trial("fault", "fault", expected=True), trial("fix", "fault", expected=True)], 0),
        ([trial("fault", "fault", expected=True), trial("fix", "fault", expected=False)], 1),
        ([trial("fault", "fault", expected=False)], 1),
        ([trial("fault", "fault")], 1),
        ([trial("fault", "fault", expected=True), trial("fix", "error", expected=False)], 2),
    ],
)
def test_a_cross_fails_the_command_unless_the_release_should_show_it(trials, status):
    assert Run("case", provenance(), trials).conclusion.exit_status == status


def test_a_wrong_answer_is_not_the_cases_fault():
    wrong = trial("fault", "ok", "fault", expected=True)
    wrong.history["kind"] = ["", "wrong-answer"]
    run = Run("case", provenance(), [wrong])
    assert (run.verdict, run.conclusion.tone, run.conclusion.exit_status) == ("inconclusive", "fault", 1)
    assert "a wrong answer in 1 of 2" in run.conclusion.headline


def test_a_fix_that_fails_is_named():
    run = Run(
        "case", provenance(), [trial("fault", "fault", expected=True), trial("fix", "fault", name="a patch")]
    )
    assert "did not hold. a patch" in repr(run) and "0 of 1 fixes" in before_after(run).title


def test_no_fault_seen_carries_its_bound():
    assert (1 - upper_bound(1000)) ** 1000 == pytest.approx(0.05)
    assert "below 0.3%" in trial("fix", *["ok"] * 1000, is_race=True).finding


def test_server_text_stays_text():
    hostile = "<script>alert('x')</script> $\\bad{$ \"q\" \x1b[31m"
    run = Run("case", provenance(), [trial("fault", "fault", name=hostile, text=hostile)])
    for shown in (run._repr_html_(), run.trials[0]._repr_html_(), before_after(run).html()):
        assert "<script" not in shown and "&lt;script" in shown
    assert "\x1b" not in repr(run) + repr(run.trials[0])
