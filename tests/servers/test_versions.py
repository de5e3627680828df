import pytest

from triton_casebook import CasebookError
from triton_casebook.collection.matrix import bundled_matrix
from triton_casebook.servers import host
from triton_casebook.servers.builds import fetch_triton, pinned
from triton_casebook.versions import (
    CURES,
    KNOWN_FAULTS,
    RELEASE_CHANGES,
    advice,
    beyond_what_ran,
    cures_for,
    differs,
    parse_version,
)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        *(("2.33", "2.33.0"), ("2.33.0", "2.33.0"), ("23.04", "2.33.0"), ("23.04-py3", "2.33.0")),
        *(
            ("20.09", "2.3.0"),
            ("20.12", "2.6.0"),
            ("21.02", "2.7.0"),
            ("24.10", "2.51.0"),
            ("2.50", "2.50.0"),
        ),
        *(("25.06", "2.59.0"), ("25.07", "2.59.1"), ("25.08", "2.60.0"), ("26.07", "2.71.0")),
        *(("20.03", "1.12.0"), ("2.73.0dev", "2.73.0")),
    ],
)
def test_versions_and_container_names(text, version):
    assert str(parse_version(text)) == version


@pytest.mark.parametrize("text", ["", "latest", "2", "23.4", "23.13", "21.01", "7.10"])
def test_what_is_no_release_is_refused(text):
    with pytest.raises(CasebookError, match="not a Triton release"):
        parse_version(text)


def test_a_release_with_no_build_lists_those_with_one():
    with pytest.raises(CasebookError, match=r"2\.34.*2\.33, 2\.36.*URL"):
        pinned("2.34")


@pytest.mark.parametrize(
    ("system", "machine", "libc", "said"),
    [
        ("darwin", "arm64", ("", ""), "macOS"),
        ("win32", "AMD64", ("", ""), "Windows"),
        ("linux", "aarch64", ("glibc", "2.39"), "aarch64"),
        ("linux", "x86_64", ("glibc", "2.31"), "glibc 2.35 or later; found glibc 2.31"),
        ("linux", "x86_64", ("musl", "1.2"), "another C library"),
    ],
)
def test_an_unsupported_platform_is_told_before_any_download(
    monkeypatch, tmp_path, system, machine, libc, said
):
    monkeypatch.setenv("TRITON_CASEBOOK_CACHE", str(tmp_path))
    monkeypatch.setattr(host.sys, "platform", system)
    monkeypatch.setattr(host.platform, "machine", lambda: machine)
    monkeypatch.setattr(host.platform, "libc_ver", lambda: libc)
    with pytest.raises(CasebookError, match=f"{said}.*TRITON_URL"):
        fetch_triton("2.51")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("ensemble-deadlock", "join-race"),
        ("reordering", "stream-reordering"),
        ("output-subset", "output-subset"),
        ("shuffled-tokens", "shuffled-tokens"),
        ("queue-full-hang", "queue-full-hang"),
    ],
)
def test_the_table_of_known_faults_agrees_with_the_measured_matrix(case, fault):
    for result in bundled_matrix()["cases"][case]:
        expected = "reproduced" if KNOWN_FAULTS[fault].affects(result["version"]) else "not-reproduced"
        assert result["verdict"] == expected, result


@pytest.mark.parametrize(
    "name",
    [
        "nvcr.io/nvidia/tritonserver:24.08-py3",
        "registry:5000/triton:24.08-trtllm-python-py3@sha256:ab",
        24.08,
    ],
)
def test_an_image_name_is_a_release(name):
    assert parse_version(name) == (2, 49, 0)


@pytest.mark.parametrize(("text", "cause"), [("99.01", "future"), ("2.500", "future"), (2.50, "quotes")])
def test_a_release_that_cannot_be_meant_is_refused(text, cause):
    with pytest.raises(CasebookError, match=cause):
        parse_version(text)


def test_a_fault_may_have_a_first_release():
    fault = KNOWN_FAULTS["pooled-callbacks"]
    assert (fault.affects("25.05"), fault.affects("25.06"), fault.affected) == (
        False,
        True,
        "Triton from 2.59",
    )


def test_a_release_that_never_ran_is_told_so_in_the_readers_spelling():
    assert beyond_what_ran("2.51") is None and beyond_what_ran("26.06") is None
    assert "25.06 lies between the releases that we ran (24.10 and 26.06)" in beyond_what_ran("25.06")
    assert "2.72 is newer than any release that we ran (2.70)" in beyond_what_ran("2.72")


@pytest.mark.parametrize("typed", ["20.12", "21.02", "25.06", "25.07", "25.08", "26.06", "2.33", "2.70"])
def test_a_release_keeps_the_name_that_was_typed(typed):
    release = parse_version(parse_version(typed))
    assert release.name == typed and parse_version(release.container) == release


@pytest.mark.parametrize(
    ("fault", "last_bad", "first_good"),
    [
        ("queue-full-hang", "26.01", "26.02"),
        ("omitted-output-deadlock", "24.09", "24.10"),
        ("nested-subset-crash", "24.10", "26.06"),
        ("ordering-ignored", "26.07", "26.08"),
    ],
)
def test_where_a_fault_ends(fault, last_bad, first_good):
    assert KNOWN_FAULTS[fault].affects(last_bad) and not KNOWN_FAULTS[fault].affects(first_good)


def test_every_fault_with_a_cure_has_advice_for_an_unknown_release():
    assert not CURES.keys() & {*KNOWN_FAULTS, *RELEASE_CHANGES}
    for fault in {fault for cure in CURES.values() for fault in cure.faults}:
        assert advice(fault).endswith(".") and "None" not in advice(fault)


@pytest.mark.parametrize(
    ("release", "given", "best"),
    [
        ("24.10", (), "preserve-ordering"),
        ("25.08", ["decoupled"], "preserve-ordering"),
        ("25.09", (), "one-instance-no-batcher"),
        ("26.08", (), "preserve-ordering"),
        ("26.08", ["decoupled"], "one-instance"),
        ("26.06", ["single"], "preserve-ordering"),
        ("26.06", ["batched-by-default"], "one-ordered-instance"),
        ("24.10", ["unorderable"], "one-instance"),
        (None, (), "one-instance-no-batcher"),
    ],
)
def test_the_best_cure_for_shuffled_tokens(release, given, best):
    assert cures_for("shuffled-tokens", release and parse_version(release), given)[0] == best


def test_advice_says_when_a_cure_harms_or_leaves_it_out():
    current = parse_version("26.06")
    assert "not if two steps use one model" in advice("stream-backlog", current)
    assert "max_inflight" not in advice("stream-backlog", current, given=["model-in-two-steps"])
    assert "max_inflight" not in advice("stream-backlog", parse_version("24.10"))
    assert "Only on Triton from 2.63" in advice("stream-backlog")
    assert "On Triton 26.06, preserve_ordering does not keep" in advice("shuffled-tokens", current)
    assert "from 26.08 is upstream's word" in advice("shuffled-tokens", parse_version("26.08"))
    assert "upgrade to 23.07 or later" in advice("join-race", parse_version("23.04"))


def test_whether_one_release_stands_for_another():
    wheel, current = parse_version("2.51"), parse_version("26.06")
    assert differs("preserve-ordering", wheel, current) and differs("queue-full-hang", wheel, current)
    assert not differs("one-ordered-instance", wheel, current)
    assert differs("one-ordered-instance", wheel, current, ["decoupled"])
    assert not differs("pass-through-steps", wheel, current) and not differs("output-subset", wheel, current)
