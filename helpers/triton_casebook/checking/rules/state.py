"""The sequence batcher's implicit state: configs that load, and then lose or swap it with no error."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.rules.sequences import invalid_sequence
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import is_placeholder

_AT = ("sequence_batching", 0, "state")


@rule("state-not-kept", "warning", RUNNING)
def state_not_kept(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model declares implicit `state`. It loads, but the Python backend never stores a state's
    output, so each request of a sequence gets the initial state, with no error. Keep the state in the model,
    under `request.correlation_id()`, and drop it on END.
    """
    states = model.config.sequence_batching.state
    if states and model.runner.backend == "python" and not any(invalid_sequence.detect(model, context)):
        yield Problem(
            _AT,
            f"The Python backend does not keep implicit state. Each request gets the initial "
            f"'{states[0].input_name}', with no error.",
            "Remove state, and keep it in the model under request.correlation_id().",
        )


@rule("state-order", "warning", RUNNING)
def state_order(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """Triton pairs the states' inputs with their outputs by the order in which each kind of name sorts, and
    not as the config pairs them. Here the two orders differ, so one state gets another's value: with no
    error, if they have the same type and shape. `total` sorts before `total_len`, but `total_next` after
    `total_len_next`. A common prefix, as in `next_total`, keeps the order.
    """
    states = model.config.sequence_batching.state
    if len(states) < 2 or model.runner.backend == "python":
        return
    pairs = {state.input_name: state.output_name for state in states}
    names = [*pairs, *pairs.values()]
    if len(set(pairs.values())) < len(states) or not all(names) or any(map(is_placeholder, names)):
        return
    for name, output in zip(sorted(pairs), sorted(pairs.values()), strict=True):
        if pairs[name] != output:
            yield Problem(
                (*_AT, list(pairs).index(name)),
                f"The state '{name}' gets the value of '{output}', and not of '{pairs[name]}': Triton pairs "
                "state inputs and outputs in the order in which their names sort.",
                "Rename the outputs, here and in the model, so that they sort like the inputs, as "
                f"'next_{name}' does.",
            )
            return
