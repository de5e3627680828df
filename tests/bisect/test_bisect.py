import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli, cli_json, skip_if_short_of_cores
from triton_casebook.bundled import EXAMPLE_REPOSITORY
from triton_casebook.collection.matrix import bundled_matrix_picture
from triton_casebook.engine.bisection import BAD, GOOD, UNSURE, Bisection, search
from triton_casebook.servers.builds import pinned_builds
from triton_casebook.servers.host import usable_cores

RELEASES = list(pinned_builds())


def ends(verdicts):
    results = [{"version": str(release), "verdict": verdict} for release, verdict in sorted(verdicts.items())]
    found = Bisection("case", "trial", results)
    return found.last_bad, found.first_good


@given(st.integers(0, len(RELEASES)), st.sets(st.sampled_from(RELEASES)))
def test_halving_finds_what_running_every_release_finds(fixed_at, unsure):
    truth = {r: UNSURE if r in unsure else BAD if i < fixed_at else GOOD for i, r in enumerate(RELEASES)}
    asked = []
    search(RELEASES, lambda release: asked.append(release) or truth[release])
    assert ends({release: truth[release] for release in asked}) == ends(truth)
    assert len(set(asked)) == len(asked) and (unsure or not fixed_at or len(asked) <= 6)


def test_a_good_release_before_a_bad_one_is_not_the_first_good():
    assert ends(dict(zip(RELEASES, [GOOD, BAD, UNSURE], strict=False))) == (str(RELEASES[1]), None)


@pytest.mark.live
@pytest.mark.skipif(usable_cores() < 2, reason="the races need two cores")
@pytest.mark.parametrize(
    ("case", "bad", "good"), [("ensemble-deadlock", "2.33.0", "2.36.0"), ("reordering", "2.48.0", "2.49.0")]
)
def test_it_finds_the_known_boundaries(case, bad, good):
    found = cli_json("bisect", case, "--versions", f"{bad},{good}")
    assert found["results"][1]["faults"] == 0
    skip_if_short_of_cores(*(result["run_dir"] for result in found["results"]))
    assert (found["last_bad"], found["first_good"]) == (bad, good), found
    before, after = found["results"]
    rate = before["faults"] / before["total"]  # under the pause it is nearly 1, and a shorter load will do
    assert rate > 0 and 0 < after["rate_upper_bound"] < max(0.01, rate / 30)


@pytest.mark.live
def test_a_users_repository():
    args = ["--repo", EXAMPLE_REPOSITORY, "--model", "ranker", "--fault", "subsets", "--versions", "2.51"]
    found = cli_json("bisect", *args, status=1)
    assert (found["last_bad"], found["first_good"], found["results"][0]["faults"]) == ("2.51.0", None, 6)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "either a CASE"),
        (["torchserve-size-limit"], "not about Triton"),
        (["--repo", EXAMPLE_REPOSITORY, "--model", "nope"], "no model 'nope'"),
    ],
)
def test_bad_arguments(args, said):
    done = cli("bisect", *args)
    assert done.returncode == 2 and said in done.stderr


def test_the_matrix_picture_says_when_it_was_measured():
    picture = bundled_matrix_picture()
    assert "cures 2 of these faults" in picture.title and "1 takes another form" in picture.title
    note = " ".join(picture.figure.get_supxlabel().split())
    assert "Measured 20" in note and "2.70 is a CPU build from source" in note
