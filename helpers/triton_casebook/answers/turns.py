"""Which inputs keep each other company. A *turn* is the requests that are sent at once."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence

from triton_casebook.answers.asking import Inputs
from triton_casebook.answers.measures import BATCHES, ONE_BATCH, TOGETHER

Turn = Sequence[Sequence[int]]
"""Each request, as the numbers of the inputs in its rows."""
_ROWS_OF_ONE = (3, 8, 2, 5)  # after the first, which is full
_ROWS_OF_SEVERAL = (2, 1, 3, 2)


def form(inputs: Inputs) -> tuple[object, ...]:
    return tuple(sorted((name, values.shape) for name, values in inputs.items()))


def of_one_form(inputs: Mapping[int, Inputs]) -> list[list[int]]:
    """The inputs that can share a request, largest group first."""
    groups: dict[object, list[int]] = {}
    for number, each in inputs.items():
        groups.setdefault(form(each), []).append(number)
    return sorted(groups.values(), key=len, reverse=True)


def in_company(groups: Sequence[Sequence[int]], at_once: int, most_rows: int) -> Iterator[tuple[str, Turn]]:
    """Turns with their phases. The first four hold every kind of company."""
    shuffled = random.Random(0).sample
    numbers = [number for group in groups for number in group]

    def order() -> Iterator[int]:
        while True:  # Triton batches only requests of one shape, so they are neighbours in every other round
            yield from (number for group in groups for number in shuffled(group, len(group)))
            yield from shuffled(numbers, len(numbers))

    def request(group: int, rows: int) -> list[int]:
        members = groups[group % len(groups)]
        return list(itertools.islice(itertools.cycle(shuffled(members, len(members))), min(rows, most_rows)))

    singles = order()
    for cycle in itertools.count() if at_once > 1 else range(len(_ROWS_OF_ONE) + 1):
        rows = _ROWS_OF_ONE[(cycle - 1) % len(_ROWS_OF_ONE)] if cycle else most_rows
        for phase in (TOGETHER, ONE_BATCH, TOGETHER, BATCHES, TOGETHER):
            if phase == TOGETHER and at_once > 1:
                yield phase, [[next(singles)] for _ in range(at_once)]
            elif phase == ONE_BATCH and most_rows > 1:
                yield phase, [request(cycle, rows)]
            elif phase == BATCHES and most_rows > 1 and at_once > 1:
                several = enumerate(_ROWS_OF_SEVERAL[:at_once])
                yield phase, [request(cycle + place * (cycle % 2), count) for place, count in several]
