"""What the rules about a Python model's code have in common."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import Reading, readings
from triton_casebook.configs.python_model.trace import Event
from triton_casebook.configs.source import FieldPath

_MOST_PROBLEMS = 5  # of one rule in one file
_EFFECTS = {
    "import": "The model does not load",
    "load": "The model does not load",
    "request": "A request that gets there fails",
    "unload": "Unloading fails",
}


def each_file(
    detect: Callable[[Reading, ParsedModel, Context], Iterable[Problem]],
) -> Callable[[ParsedModel, Context], Iterator[Problem]]:
    """Run ``detect`` on each served ``model.py``. A line that several calls lead to is reported once."""

    @wraps(detect)
    def detect_in_each(model: ParsedModel, context: Context) -> Iterator[Problem]:
        for reading in readings(model):
            seen: set[str] = set()
            for problem in detect(reading, model, context):
                if problem.message not in seen:
                    seen.add(problem.message)
                    yield problem
                if len(seen) == _MOST_PROBLEMS:
                    break

    return detect_in_each


def raising(
    reading: Reading, event: Event, what: str, error: str, fix: str, at: FieldPath = (), tensor: str = ""
) -> Iterator[Problem]:
    """A line that raises ``error``. It is an error where that certainly stops the model from loading."""
    place = event.place
    if place.guarded:
        return
    loading = place.phase in ("import", "load")
    is_certain = loading and place.certain and not (place.caught or place.beside)
    condition = " if that line runs" if loading and not is_certain else ""
    message = f"{what} ({reading.at(event)}). {_EFFECTS[place.phase]}{condition}: {error}."
    yield Problem(at, message, fix, "error" if is_certain else None, tensors=(tensor,) if tensor else ())


def declared_at(model: ParsedModel, side: str, name: str) -> FieldPath:
    names = [tensor.name for tensor in getattr(model.config, side)]
    return (side, names.index(name)) if name in names else ()


def gathers_requests(model: ParsedModel) -> bool:
    """Whether ``execute`` may get several requests at once."""
    config = model.config
    has_batcher = config.HasField("dynamic_batching") or config.HasField("sequence_batching")
    return has_batcher and config.max_batch_size > 1
