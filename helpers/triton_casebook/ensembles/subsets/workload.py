"""Ask an ensemble for subsets of its outputs."""

from collections.abc import Sequence

import numpy as np

from triton_casebook.configs.findings import listed
from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.errors import CasebookError
from triton_casebook.load import Calls, digest_of, infer_request, read_outputs
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import error_matching, in_turn, right_values
from triton_casebook.servers import Triton

judge_subsets = in_turn(error_matching(DEADLOCK_ERROR, "deadlock"), right_values)


def request_subsets(
    server: Triton,
    ensemble: str,
    *,
    reference: str | None = None,
    subsets: Sequence[Sequence[str]] | None = None,
    repeats: int = 20,
) -> Evidence:
    """Send each of ``subsets`` (by default, each output alone) ``repeats`` times, one request at a time.

    The values must be those that ``reference``, by default the ensemble itself, gives for all outputs.
    The ensemble's inputs are FP32 tensors of a fixed shape.
    """
    config = server.config(ensemble)
    outputs = [tensor.name for tensor in config.output]
    subsets = subsets or [[name] for name in outputs]
    if not all(subset and set(subset) <= set(outputs) for subset in subsets):
        raise CasebookError(f"Each subset needs one or more outputs of '{ensemble}': {listed(outputs)}.")
    inputs = {t.name: np.full(t.dims, number, np.float32) for number, t in enumerate(config.input, 1)}
    whole = infer_request(server.model(reference or ensemble), inputs)
    expected = read_outputs(server.call("ModelInfer", **{f.name: value for f, value in whole.ListFields()}))

    with Calls(server, repeats * len(subsets)) as calls:
        for subset in [*subsets] * repeats:
            request = infer_request(server.model(ensemble), inputs, subset)
            right = digest_of({name: expected[name] for name in subset})
            if not calls.ask(request, outputs=", ".join(subset), expected=right).lets_go_on(DEADLOCK_ERROR):
                break
    return Evidence(calls.history(), facts={"ensemble": ensemble})
