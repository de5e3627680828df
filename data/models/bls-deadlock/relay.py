"""Works for SECONDS, then calls the model that its config names, until CALLS nested calls have been made."""

import json
import sys
import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        config = json.loads(args["model_config"])
        self.settings = {key: value["string_value"] for key, value in config["parameters"].items()}
        self.model, self.instance = args["model_name"], args["model_instance_name"]
        # On a shared server, every model's name has the same prefix.
        self.prefix = self.model[: -len(self.settings["own_name"])]
        self.note("starts")

    def note(self, event: str, request: str = "-", callee: str = "-") -> None:
        """One line in the server's log. A single write keeps it whole, and in order with the others."""
        sys.stderr.write(f"wait-for: {self.model} {self.instance} {event} {request} {callee}\n")
        sys.stderr.flush()

    def execute(self, requests: list) -> list:
        return [self.answer(request) for request in requests]

    def answer(self, request):
        name = request.request_id() or "unnamed"
        self.note("takes", name)
        calls = pb_utils.get_input_tensor_by_name(request, "CALLS").as_numpy()
        seconds = pb_utils.get_input_tensor_by_name(request, "SECONDS").as_numpy()
        time.sleep(min(max(float(seconds[0]), 0), 10))
        try:
            visits = self.call(f"{name}.1", calls - 1, seconds) if calls[0] > 0 else 0
            return pb_utils.InferenceResponse([pb_utils.Tensor("VISITS", np.array([visits + 1], np.int32))])
        except pb_utils.TritonModelException as error:
            return pb_utils.InferenceResponse([], error=pb_utils.TritonError(str(error)))
        finally:
            self.note("finishes", name)

    def call(self, name: str, calls: np.ndarray, seconds: np.ndarray) -> int:
        if "callee" not in self.settings:
            return 0
        callee = self.prefix + self.settings["callee"]
        timeout = self.settings.get("timeout_microseconds")
        request = pb_utils.InferenceRequest(
            model_name=callee,
            request_id=name,
            inputs=[pb_utils.Tensor("CALLS", calls), pb_utils.Tensor("SECONDS", seconds)],
            requested_output_names=["VISITS"],
            **({"timeout": int(timeout)} if timeout else {}),
        )
        self.note("calls", name, callee)
        # This instance can take no other request until the call returns.
        if "streams" in self.settings:
            response, *_ = request.exec(decoupled=True)
        else:
            response = request.exec()
        self.note("resumes", name)
        if response.has_error():
            raise pb_utils.TritonModelException(response.error().message())
        return int(pb_utils.get_output_tensor_by_name(response, "VISITS").as_numpy()[0])
