import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triton_casebook.errors import CasebookError
from triton_casebook.sizes.search import is_size_refusal, largest_passing


def limited_to(limit, other="Received message larger than max"):
    def send(n_bytes):
        if n_bytes > limit:
            raise RuntimeError(other)

    return send


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 2**31 - 1), st.lists(st.integers(-5, 2**32), max_size=4))
def test_any_limit_is_found_to_the_byte_whatever_the_guesses(limit, guesses):
    search = largest_passing(limited_to(limit), 2**31, guesses=guesses)
    assert search.limit == limit
    assert len(search.history) <= 33 + 2 * len(guesses)
    assert search.history["n_bytes"].between(1, 2**31).all()


def test_a_right_guess_costs_one_refusal():
    search = largest_passing(limited_to(7000), 10**6, guesses=range(1000, 20_000, 1000))
    assert (search.limit, (search.history["outcome"] == "refused").sum()) == (7000, 1)


def test_no_limit_is_claimed_at_either_end_of_the_range():
    above, below = largest_passing(limited_to(500), 100), largest_passing(limited_to(0), 100)
    assert (above.limit, above.largest_passed, above.smallest_refused) == (None, 100, None)
    assert (below.limit, below.largest_passed, below.smallest_refused) == (None, None, 1)


def test_another_error_ends_the_search_and_is_not_a_refusal():
    search = largest_passing(limited_to(50, "<b>Deadline</b> Exceeded"), 100)
    assert (search.limit, search.smallest_refused, len(search.history)) == (None, None, 2)
    assert search.other_error == "<b>Deadline</b> Exceeded"
    assert "<b>Deadline" not in search._repr_html_()


def test_the_bounds_hold():
    assert len(largest_passing(limited_to(12345), 10**6, max_attempts=5).history) == 5
    assert largest_passing(limited_to(12345), 10**6, seconds=-1).history.empty
    coarse = largest_passing(limited_to(12345), 10**6, resolution=1000)
    assert 1 < coarse.smallest_refused - coarse.largest_passed <= 1000
    with pytest.raises(CasebookError, match="Cannot search"):
        largest_passing(limited_to(1), 5, low=6)


def test_refusals_are_told_from_other_errors():
    assert is_size_refusal("RESOURCE_EXHAUSTED: gRPC message exceeds maximum size 16777216: 25165871")
    assert is_size_refusal("413 Request Entity Too Large")
    assert not is_size_refusal("RESOURCE_EXHAUSTED: quota exceeded for request 413")
