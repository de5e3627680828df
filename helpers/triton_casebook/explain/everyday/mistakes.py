"""Each mistake is one change to a healthy request, or one changed line in a copy of a healthy model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tritonclient.grpc as grpcclient
from tritonclient.utils import np_to_triton_dtype

from triton_casebook.servers.models import CONFIG, Model, Models
from triton_casebook.servers.triton import Triton

CODE = "1/model.py"
_SECONDS = 30


@dataclass(frozen=True)
class Request:
    """As it stands, it is one that the models ``scale`` and ``pipeline`` answer."""

    model: str = "scale"
    input: str = "X"
    shape: tuple[int, ...] = (1, 3)
    dtype: str = "float32"
    output: str = "Y"
    port: str = "grpc"

    def send(self, server: Triton) -> np.ndarray:
        data = np.ones(self.shape, self.dtype)
        tensor = grpcclient.InferInput(self.input, data.shape, np_to_triton_dtype(data.dtype))
        tensor.set_data_from_numpy(data)
        wanted = [grpcclient.InferRequestedOutput(self.output)]
        with grpcclient.InferenceServerClient(
            server.url if self.port == "grpc" else server.http.address
        ) as client:
            return client.infer(self.model, [tensor], outputs=wanted, client_timeout=_SECONDS).as_numpy(
                self.output
            )


@dataclass(frozen=True)
class Mistake:
    """``request`` holds wrong fields for a ``Request``. ``edit`` is a file, the right text and the wrong.

    An edited model is served under the mistake's ``name``. ``code`` is the entry that should explain it.
    """

    name: str
    code: str
    request: Mapping[str, Any] = field(default_factory=dict)
    edit: tuple[str, str, str] | None = None
    of: str = "scale"
    cause: str = ""
    """Another mistake, whose broken model this one only uses. That is what must be mended."""

    @property
    def right_request(self) -> Request:
        return Request(model=self.of)

    @property
    def wrong_request(self) -> Request:
        return replace(Request(model=self.name if self.edit else self.of), **self.request)

    def broken(self, healthy: Models) -> Model:
        assert self.edit
        file, right, wrong = self.edit
        if file == CONFIG:
            return healthy.edited(self.of, right, wrong)[self.of]
        model = healthy[self.of]
        return replace(
            model, files={**model.files, file: model.contents()[file].replace(right.encode(), wrong.encode())}
        )

    @property
    def fix(self) -> str:
        """The one line that undoes it."""
        if self.cause:
            return f"leave the ensemble as it is, and mend its step {self.cause}: {MISTAKES[self.cause].fix}"
        if self.edit:
            file, right, wrong = self.edit
            return f"in {file}, write `{right}` for `{wrong}`"
        right_values = self.right_request
        changes = (
            f"`{key}={getattr(right_values, key)!r}` for `{key}={wrong!r}`"
            for key, wrong in self.request.items()
        )
        return f"in the request, use {', '.join(changes)}"


MISTAKES = {
    mistake.name: mistake
    for mistake in [
        Mistake("no_batch_dimension", "input-shape", {"shape": (3,)}),
        Mistake("wrong_size", "input-shape", {"shape": (1, 5)}),
        Mistake("wrong_type", "input-type", {"dtype": "float64"}),
        Mistake("wrong_input_name", "input-name", {"input": "x"}),
        Mistake("batch_too_large", "batch-too-large", {"shape": (8, 3)}),
        Mistake("wrong_port", "grpc-to-http-port", {"port": "http"}),
        Mistake("misspelt_field", "unknown-field", edit=(CONFIG, "max_batch_size", "max_batchsize")),
        Mistake("no_such_backend", "missing-backend", edit=(CONFIG, '"python"', '"pyhton"')),
        Mistake("missing_package", "missing-module", edit=(CODE, "import numpy as np", "import cupy as np")),
        Mistake(
            "step_version_0",
            "step-version",
            edit=(CONFIG, "model_version: -1", "model_version: 0"),
            of="pipeline",
        ),
        Mistake(
            "step_is_broken",
            "missing-module",
            edit=(CONFIG, '"scale"', '"missing_package"'),
            of="pipeline",
            cause="missing_package",
        ),
        Mistake("key_error", "python-exception", edit=(CODE, 'settings["factor"]', 'settings["gain"]')),
        Mistake("not_a_list", "execute-returns", edit=(CODE, "return responses", "return responses[0]")),
    ]
}
