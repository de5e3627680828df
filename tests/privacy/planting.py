"""A repository, a log and a URL with a different marker in every place that takes free text."""

import gzip
import html
import json
import re

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import STEP_CODE, ensemble, step_config

# What docs/privacy.md withholds. Any other string of a config is a name, which is shown and must stay text.
WITHHELD = re.compile(
    r"parameters\.value|metric_tags\.value|data_file|(model_warmup|initial_state)\.name|op_library_filename"
)
COMMAND = (
    "`touch $(printenv PYTEST_RAN)`"  # a folder's name can hold no slash, and ${...} would make a template
)
ECHOING = """
import json, os
import triton_python_backend_utils as pb_utils

class TritonPythonModel:  # {comment}
    def initialize(self, args):
        self.login = json.loads(args["model_config"])["parameters"]["login"]["string_value"]
        self.key = "{constant}"

    def execute(self, requests):
        texts = [pb_utils.get_input_tensor_by_name(each, "TEXT").as_numpy()[0].decode() for each in requests]
        said = [f"{{__file__}}: {{self.login}} may not read {{text}} at {url}" for text in texts]
        return [pb_utils.InferenceResponse([], pb_utils.TritonError(each)) for each in said]
"""


def string_fields(message=ModelConfig.DESCRIPTOR, path=()):
    for field in message.fields:
        if field.type == field.TYPE_STRING:
            yield (*path, field)
        elif field.message_type:
            yield from string_fields(field.message_type, (*path, field))


def merged(*configs):
    return text_format.MessageToString(text_format.Merge("".join(configs), ModelConfig()))


class Planted:
    """A marker is a word of its own. Most carry markup and a command, which would make the file ``ran``."""

    def __init__(self, folder, monkeypatch):
        self.places, self.secrets = {}, set()
        self.ran = folder / "ran"
        monkeypatch.setenv("PYTEST_RAN", str(self.ran))
        self.home = folder / self.word("a folder above") / f"my {self.word('a folder with a blank')} files"
        self.repository, self.served = self.home / "models", self.home / "served"
        self.query = f"?api_key={self.word('a query')}&tenant={self.word('a query with a harmless key')}"
        self.header = self.word("a header")
        self._write_repository()
        self._write_served()
        self.log = self._write("server.log", self._log())
        self.capture = self._write("reply.sse", self._capture())
        self.trace = self._write("trace.json", self._trace())
        self.inputs = self._write("inputs.json", json.dumps({"data": [{"TEXT": [self.word("an input")]}]}))

    def word(self, place, is_secret=True):
        word = f"zq{len(self.places):03}xk"
        self.places[word] = place
        self.secrets |= {word} if is_secret else set()
        return word

    def marker(self, place, is_secret=True):
        return f"{self.word(place, is_secret)} {COMMAND} <img onerror=alert>"

    def leaks(self, text):
        return {self.places[word] for word in re.findall(r"zq\d{3}xk", text.lower()) if word in self.secrets}

    def _write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def _with(self, path, model):
        """A config with only this field, as text."""
        place = ".".join(field.name for field in path)
        marker = self.marker(f"{place} in {model}", bool(WITHHELD.search(place)))
        text = f'{path[-1].name}: "{marker}"'
        for field in reversed(path[:-1]):
            text = f"{field.name} {{ {text} }}"
        return merged(text)

    def _model(self, name, config, file="config.pbtxt", is_faulty=True):
        self._write(f"models/{name}/{file}", f"# {self.marker('a comment')}\n{config}")
        code = f"# {self.marker('a comment in model.py')}\nopen({str(self.ran)!r}, 'w')\n"
        code += f"KEY = {self.marker('a string in model.py')!r}\n"
        faulty = "class TritonPythonModel:\n    def execute(self, requests):\n        return None  # "
        code += faulty + self.marker("a faulty line") if is_faulty else STEP_CODE
        self._write(f"models/{name}/1/model.py", code)
        self._write(f"models/{name}/1/{self.marker('the name of a file', False)}.bin", self.word("weights"))

    def _write_repository(self):
        """``pipeline`` has a fault to rehearse and fix. ``strange`` has a step with nearly every field."""
        fields = list(string_fields())
        for number, path in enumerate(fields):
            base = (
                step_config().replace('backend: "python"', "") if path[0].name == "backend" else step_config()
            )
            self._model(f"field_{number}", base + self._with(path, "a model of its own"))
        harmless = (
            "parameters",
            "metric_tags",
            "model_operations",
            "model_repository_agents",
            "optimization",
        )
        step, inner = self.marker("a model's folder", False), self.marker("a tensor", False)
        group = f'instance_group {{ kind: KIND_CPU name: "{self.marker("a group", False)}" }}\n'
        more = [self._with(path, "a step") for path in fields if path[0].name in harmless]
        self._model(step, merged(step_config(more=group), *more), is_faulty=False)
        self.step = self.repository / step
        wired = str(ensemble("IN", "MID OUT", "IN > STEP > MID", "MID > STEP > OUT"))
        wired = wired.replace("STEP", step).replace("MID", inner)
        wired = wired.replace("  step {", f"  step {{  # {self.marker('a comment that a diff shows')}")
        wired += f'parameters {{ key: "k" value {{ string_value: "{self.marker("beside a diff")}" }} }}\n'
        self.echoed = self.word("a parameter that a log repeats")
        self._model(
            "pipeline", wired + f'parameters {{ key: "j" value {{ string_value: "{self.echoed}" }} }}'
        )
        apart = ("name", "backend", "ensemble_scheduling")
        everything = [self._with(path, "a strange step") for path in fields if path[0].name not in apart]
        self._model("everything", merged(step_config(), *everything))
        self._model("strange", str(ensemble("IN", "OUT", "IN > everything > OUT")))

        unquoted = (
            f'parameters {{ key: "k" value {{ string_value: {self.word("a value with no quotes")} }} }}'
        )
        self._model("unparsed", step_config() + unquoted)
        self._model("unknown", step_config() + f'colour: "{self.marker("a field that Triton lacks")}"')
        default = f'parameters {{ key: "k" value {{ string_value: "${{x:-{self.word("a default")}}}" }} }}'
        self._model("template", step_config(batch="${batch}") + default, "config.pbtxt.template")
        self._write(f"models/{self.marker('a stray folder', False)}/notes.txt", self.word("a stray file"))

    def _write_served(self):
        """It is safe to run. Each error quotes its path, a parameter, the request and a URL."""
        self.login = self.word("a parameter that is echoed")
        config = (
            f'backend: "python"  # {self.word("a served comment")}\n'
            'input { name: "TEXT" data_type: TYPE_STRING dims: [1] }\n'
            'output { name: "OUT" data_type: TYPE_FP32 dims: [1] }\n'
            "instance_group { kind: KIND_CPU }\n"
            f'parameters {{ key: "login" value {{ string_value: "{self.login}" }} }}\n'
            f'metric_tags {{ key: "team" value: "{self.word("a served tag")}" }}\n'
        )
        self._write("served/echoing/config.pbtxt", config)
        words = {"comment": self.word("a served model's comment"), "constant": self.word("its constant")}
        code = ECHOING.format(**words, url=f"https://store.invalid/v1{self.query}")
        self._write("served/echoing/1/model.py", code)

    def _log(self):
        path, known, windows, bucket = (
            self.word(f"{each} in a log") for each in ("a path", "a folder", "C:", "s3:")
        )
        printed, escaped, password = map(self.word, ("a printed config", "an escaped config", "a password"))
        config = json.dumps({"name": "ranker", "parameters": {"k": {"string_value": printed}}}, indent=4)
        completed = f'auto-completed config: parameters {{\n key: "k"\n value {{\n string_value: "{escaped}"'
        completed += "\n }\n}"
        url = f"https://me:{password}@gateway.invalid/v2{self.query}"
        errors = [
            "failed to load 'ranker' version 1: Internal: ModuleNotFoundError: No module named 'torch'\n\n"
            f"At:\n  /srv/{path}/models/ranker/1/model.py(3): <module>\n",
            "Poll failed for model directory 'x': failed to open text file for read "
            f"/mnt/{known}/models/x/config.pbtxt: No such file or directory",
            f"the kettle at {url} is cold {self.marker('a log', False)}",
            f"no tea in C:\\{windows}\\tin\\tea.txt, and no cup in s3://{bucket}/models/cup/1/model.onnx",
            f"no milk; Authorization: Bearer {self.word('a token')}0123456789",
        ]
        lines = [
            f"I0101 10:00:00.000001 1 a.cc:1] {json.dumps(completed)}",
            f"I0101 10:00:00.000002 1 a.cc:2] model configuration:\n{config}",
            *(f"E0101 10:00:0{n}.000000 1 a.cc:3] {json.dumps(each)}" for n, each in enumerate(errors, 1)),
            "in ensemble 'pipeline', unexpected deadlock, at least one output is not set while no more "
            "ensemble steps can be made",
            f"POST {url} as {self.echoed} failed: 413 Request Entity Too Large",
        ]
        return "\n".join(lines)

    def _capture(self):
        name = self.marker("a capture's model", False)
        events = [{"model_name": name, "seq": n, "text": self.marker("a token")} for n in (0, 2, 1, 3)]
        events.append({"error": f"no answer from https://gateway.invalid/v2{self.query}"})
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    def _trace(self):
        names = ("REQUEST_START", "QUEUE_START", "COMPUTE_START", "COMPUTE_END", "REQUEST_END")
        tensor = {"name": "TEXT", "data": self.marker("a traced tensor"), "shape": "1", "dtype": "BYTES"}
        records = [
            {
                "id": 1,
                "model_name": self.marker("a traced model", False),
                "request_id": self.marker("an id", False),
            },
            {"id": 1, "activity": "TENSOR_QUEUE_INPUT", "tensor": tensor},
            {"id": 1, "timestamps": [{"name": name, "ns": 10**6 * n} for n, name in enumerate(names, 1)]},
        ]
        return json.dumps(records)


def text_of(file):
    """A page's images are left out, since any word may occur in base64."""
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    text = re.sub(r'base64,[^"]+|"image/png": "[^"]+"', "", content.decode(errors="replace"))
    return f"{file.name}\n{html.unescape(text)}"
