"""A model that does what its config's parameter ``act`` names. It runs in the server's Python."""

import json
import os
import signal
import time

import numpy as np
import triton_python_backend_utils as pb_utils


def respond(**outputs):
    return pb_utils.InferenceResponse([pb_utils.Tensor(name, each) for name, each in outputs.items()])


class TritonPythonModel:
    def initialize(self, args):
        config = json.loads(args["model_config"])
        self.settings = {key: value["string_value"] for key, value in config["parameters"].items()}
        self.is_decoupled = config.get("model_transaction_policy", {}).get("decoupled", False)

    def execute(self, requests):
        act = getattr(self, self.settings["act"])
        answers = [act(each, pb_utils.get_input_tensor_by_name(each, "X").as_numpy()) for each in requests]
        return None if self.is_decoupled else answers

    def echo(self, request, x):
        time.sleep(float(self.settings.get("seconds", 0)))
        return respond(Y=x.copy())

    def sleep_for_x(self, request, x):
        time.sleep(float(x.flat[0]) / 1000)
        return respond(Y=x.copy())

    def hang_on_seven(self, request, x):
        if x.flat[0] == 7:
            time.sleep(3600)
        return respond(Y=x.copy())

    def record(self, request, x):
        """Write down what arrived."""
        seen = {each.name(): each.as_numpy().tolist() for each in request.inputs()}
        with open(self.settings["file"], "a") as file:
            file.write(repr(sorted(seen.items())) + "\n")
        return respond(Y=x.copy())

    def die(self, request, x):
        os.kill(os.getppid(), signal.SIGKILL)

    def exit(self, request, x):
        os._exit(1)

    def crash(self, request, x):
        raise RuntimeError("a bug in " + os.path.abspath(__file__))

    def refuse_ones(self, request, x):
        if x.flat[0] == 1:
            return pb_utils.InferenceResponse([], pb_utils.TritonError("X must not be 1"))
        return respond(Y=x.copy())

    def call_itself(self, request, x):
        inner = pb_utils.InferenceRequest(
            model_name=self.settings["name"], inputs=[pb_utils.Tensor("X", x)], requested_output_names=["Y"]
        )
        return inner.exec()

    def count(self, request, x):
        sender = request.get_response_sender()
        for number in json.loads(self.settings["numbers"]) * int(x.flat[0]):
            sender.send(respond(Y=np.array([number], np.int32)))
        if self.settings.get("final") != "no":
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
        else:
            self.kept = [*getattr(self, "kept", []), sender]
