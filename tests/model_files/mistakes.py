"""Python models with one mistake each, their sound twins, and what a real Triton does with them.

``<<faulty|sound>>`` marks where the twins differ, in the code or in the config. ``seen`` is a pattern for
what a client gets from the faulty one.
"""

import re
import textwrap
from dataclasses import dataclass

from check.builders import ensemble, write_repository

CPU = "instance_group { kind: KIND_CPU }"
DECOUPLED = "model_transaction_policy { decoupled: true }"
PAIRS = "max_batch_size: 2 dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 5000000 }"
HEAD = """\
import asyncio, base64, io, json, os, re, struct, threading, time
import numpy as np
import triton_python_backend_utils as pb_utils
FINAL = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL
"""


def config(takes="FP32", gives="FP32", more="", dims="[-1]"):
    return (
        f'backend: "python" {CPU}\ninput {{ name: "IN" data_type: TYPE_{takes} dims: [1] }}\n'
        f'output {{ name: "OUT" data_type: TYPE_{gives} dims: {dims} }}\n{more}\n'
    )


TEXT = config("STRING", "STRING")


def model(body="y = x", setup="pass", methods="", top="", end="return responses", execute="def execute"):
    """``body`` makes ``y``, the output, from ``x``, the input."""

    def indent(text, depth):
        return textwrap.indent(textwrap.dedent(text), "    " * depth)

    return f"""{HEAD}{textwrap.dedent(top)}
class TritonPythonModel:
    def initialize(self, args):
{indent(setup, 2)}
{indent(methods, 1)}
    {execute}(self, requests):
        responses = []
        for request in requests:
            x = pb_utils.get_input_tensor_by_name(request, "IN").as_numpy()
{indent(body, 3)}
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("OUT", y)]))
{indent(end, 2)}
"""


def streaming(body, methods="", setup="pass", top="", execute="def execute"):
    """``body`` has ``sender``, and ``reply`` makes a response."""
    top = f'{top}\ndef reply(y):\n    return pb_utils.InferenceResponse([pb_utils.Tensor("OUT", y)])'
    code = model(f"sender = request.get_response_sender()\n{body}", setup, methods, top, "pass", execute)
    return re.sub(r" +responses.append.*\n", "", code)


def text(expression, before=""):
    return model(f"{before}\ny = np.array([{expression}], dtype=object)")


def calling(name='"echo"', inputs='[pb_utils.Tensor("IN", x)]', asks='"OUT"', reads='"OUT"', **more):
    run = "await call.async_exec()" if "execute" in more else "call.exec()"
    body = f"""\
        call = pb_utils.InferenceRequest(model_name={name}, inputs={inputs}, requested_output_names=[{asks}])
        answer = {run}
        if answer.has_error():
            raise pb_utils.TritonModelException(answer.error().message())
        y = pb_utils.get_output_tensor_by_name(answer, {reads}).as_numpy()"""
    return model(body, **more)


HELPERS = {
    "echo": (config(), model()),
    "rank.scorer": (config(), model()),
    "streamer": (config(more=DECOUPLED), streaming("sender.send(reply(x), FINAL)")),
    "slow": (config().replace("KIND_CPU", "KIND_CPU count: 2"), model("time.sleep(0.5)\ny = x")),
}


@dataclass
class Mistake:
    rule: str
    code: str
    seen: str
    config: str = config()
    sent: str = "once"  # or one of the other ways in live.py

    def write(self, folder, is_faulty):
        code, text = (
            re.sub(r"<<(.*?)\|(.*?)>>", r"\1" if is_faulty else r"\2", each, flags=re.DOTALL)
            for each in (self.code, self.config)
        )
        return write_model(folder, text, code)


def write_model(folder, text, code):
    (folder / "1").mkdir(parents=True, exist_ok=True)
    (folder / "config.pbtxt").write_text(text)
    (folder / "1/model.py").write_text(code)
    return folder


def plain(body):
    return f"{HEAD}class TritonPythonModel:\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"


ANSWER = 'pb_utils.InferenceResponse([pb_utils.Tensor("OUT", np.ones((1, 1), np.float32))])'
EARLY = "has no attribute '(Tensor|Logger|InferenceRe)|cannot import name"
MISCOUNT = "Number of InferenceResponse objects"
PARAMETER = 'parameters { key: "threshold" value { string_value: "echo" } }'
LOCK = "self.lock = threading.<<Lock|RLock>>()"
STATE = """max_batch_size: 1 sequence_batching { <<state { input_name: "S" output_name: "S_NEXT"
  data_type: TYPE_FP32 dims: [1]
  initial_state { name: "z" data_type: TYPE_FP32 dims: [1] zero_data: true } }|>> }"""

MISTAKES = {
    "annotation": Mistake(
        "utils-at-import", model(top="def f(t: <<pb_utils.Tensor|'pb_utils.Tensor'>>): ..."), EARLY
    ),
    "global-logger": Mistake("utils-at-import", model(top="log = <<|lambda: >>pb_utils.Logger"), EARLY),
    "from-import": Mistake(
        "utils-at-import", model(top="from triton_python_backend_utils import <<Tensor|ModelConfig>>"), EARLY
    ),
    "class-annotation": Mistake(
        "utils-at-import",
        "<<|from __future__ import annotations>>\n"
        + model(methods="last: pb_utils.InferenceResponse = None"),
        EARLY,
    ),
    "renamed-variable": Mistake("undefined-name", model("scaled = x * 2\ny = <<scale|scaled>>"), "NameError"),
    "used-before-set": Mistake("undefined-name", model("y = np.abs(<<y|x>>)"), "UnboundLocalError"),
    "missing-import": Mistake(
        "undefined-name", model(setup="Path('.')", top="<<|from pathlib import Path>>"), "NameError"
    ),
    "attribute-never-set": Mistake(
        "undefined-name", model("y = x * self.k", "<<|self.>>k = 2"), "no attribute 'k'"
    ),
    "method-lacks-self": Mistake(
        "undefined-name",
        model("y = self.f(x)", methods="def f(<<|self, >>x): return x"),
        "positional argument",
    ),
    "initialize-lacks-args": Mistake(
        "undefined-name", model().replace("(self, args)", "(self<<|, args>>)"), "positional argument"
    ),
    "no-execute": Mistake(
        "undefined-name", model(execute="def <<exec|execute>>"), "does not implement `execute`"
    ),
    "logger-info": Mistake(
        "backend-misuse",
        model("self.log.<<info|log_info>>('a')\ny = x", "self.log = pb_utils.Logger"),
        "'info'",
    ),
    "tensor-numpy": Mistake("backend-misuse", model().replace(".as_numpy", ".<<numpy|as_numpy>>"), "'numpy'"),
    "tensor-not-in-list": Mistake(
        "backend-misuse",
        model().replace('[pb_utils.Tensor("OUT", y)]', '<<|[>>pb_utils.Tensor("OUT", y)<<|]>>'),
        "TypeError",
    ),
    "error-as-text": Mistake(
        "backend-misuse",
        model("pb_utils.InferenceResponse([], <<|pb_utils.TritonError>>('no'))\ny = x"),
        "TypeError",
    ),
    "wrong-keyword": Mistake(
        "backend-misuse", model().replace("Response([", "Response(<<outputs|output_tensors>>=["), "TypeError"
    ),
    "call-lacks-outputs": Mistake(
        "backend-misuse",
        calling().replace(', requested_output_names=["OUT"]', '<<|, requested_output_names=["OUT"]>>'),
        "TypeError",
    ),
    "raise-triton-error": Mistake(
        "backend-misuse",
        model(
            "try:\n raise pb_utils.<<TritonError|TritonModelException>>('no')\nexcept "
            "pb_utils.TritonModelException as e:\n print(pb_utils.TritonError)\ny = x"
        ),
        "must derive from BaseException",
    ),
    "completes-nothing": Mistake(
        "backend-misuse",
        model(methods="@staticmethod\ndef auto_complete_config(config):\n <<|return >>config"),
        "must return a valid",
    ),
    "numpy-object": Mistake(
        "backend-misuse", model("y = x.astype(np.<<object|object_>>)"), "no attribute 'object'", TEXT
    ),
    "exits": Mistake("process-exit", model("if x[0] > 0:\n <<os._exit(1)|pass>>\ny = x"), "not healthy"),
    "cast": Mistake("output-type", model("y = x.astype(np.<<int32|int64>>)"), "int32", config(gives="INT64")),
    "cast-by-word": Mistake(
        "output-type", model("y = np.abs(x).astype(<<'float'|'float32'>>).reshape(-1)"), "float64"
    ),
    "cast-in-helper": Mistake(
        "output-type",
        model(
            "y = self.f(x)",
            "self.kind = np.<<float16|float32>>",
            "def f(self, a): return np.asarray(a, dtype=self.kind)",
        ),
        "float16",
    ),
    "numpy-default": Mistake("output-type", model("y = np.zeros(3<<|, np.float32>>)\ny[0] = 1"), "float64"),
    "python-ints": Mistake(
        "output-type", model("y = np.array([len(x)]<<|, np.int32>>)"), "int64", config(gives="INT32")
    ),
    "passed-through": Mistake(
        "output-type", model("y = x * 2<<|; y = y.astype(np.float16)>>"), "float32", config(gives="FP16")
    ),
    "list-as-tensor": Mistake("not-an-array", model("y = <<|np.float32>>([1.0])"), "TypeError"),
    "list-astype": Mistake(
        "not-an-array", model("rows = <<|np.array>>([1 for _ in x])\ny = rows.astype(np.float32)"), "'astype'"
    ),
    "unicode-array": Mistake(
        "not-an-array", model("y = np.array([x[0].decode()]<<|, dtype=object>>)"), "error", TEXT
    ),
    "row-decoded": Mistake(
        "not-an-array",
        model("y = np.array([[x[0]<<|[0]>>.decode()]], dtype=object)"),
        "'decode'",
        TEXT + "max_batch_size: 4",
    ),
    "unpacked": Mistake(
        "not-an-array", model("y, _ = self.f(x)", methods="def f(self, x): return x, 1<<, 2|>>"), "unpack"
    ),
    "decoded-twice": Mistake("not-an-array", text("x[0].decode()<<.decode()|>>"), "'decode'", TEXT),
    "encode": Mistake("bytes-as-text", text("x.item()<<|.decode()>>.encode()"), "'encode'", TEXT),
    "str-of-bytes": Mistake("bytes-as-text", text("str(x[0]<<|, 'utf-8'>>).upper()"), "B.?'HI", TEXT),
    "f-string": Mistake(
        "bytes-as-text", text("f'say {word}'", "word = x.tolist()[0]<<|.decode()>>"), "b.?'hi", TEXT
    ),
    "compared": Mistake("bytes-as-text", text("'yes' if x[0] == <<|b>>'hi 1' else 'no'"), "no", TEXT),
    "among": Mistake(
        "bytes-as-text", text("'yes' if x[0]<<|.decode()>> in ('hi 1', 'a') else 'no'"), "no", TEXT
    ),
    "added": Mistake(
        "bytes-as-text", text("[<<|b>>'a' + each for each in x.flatten()][0]"), "TypeError", TEXT
    ),
    "split": Mistake("bytes-as-text", text("x[0].strip().split(<<|b>>' ')[0]"), "TypeError", TEXT),
    "joined": Mistake("bytes-as-text", text("<<|b>>' '.join(x.tolist())"), "TypeError", TEXT),
    "pattern": Mistake("bytes-as-text", text("re.sub('a', 'b', x[0]<<|.decode()>>)"), "TypeError", TEXT),
    "json": Mistake("bytes-as-text", text("json.dumps([x[0]<<|.decode()>>])"), "TypeError", TEXT),
    "packed": Mistake(
        "bytes-cut-short",
        model("y = np.array([struct.pack('<i', 1)], dtype=<<np.bytes_|object>>)"),
        r"\[b'.x01'\]",
        config(gives="STRING"),
    ),
    "packed-by-default": Mistake(
        "bytes-cut-short",
        model("y = np.array([np.ones(1, np.int32).tobytes()]<<).astype(|, dtype=>>object)"),
        r"\[b'.x01'\]",
        config(gives="STRING"),
    ),
    "input-case": Mistake("misspelt-tensor", model().replace('"IN"', '"<<in|IN>>"'), "NoneType"),
    "input-renamed": Mistake("undeclared-tensor", model().replace('"IN"', '"<<PIXELS|IN>>"'), "NoneType"),
    "output-renamed": Mistake("undeclared-tensor", model().replace('"OUT"', '"<<SCORES|OUT>>"'), "^{}$"),
    "stale-output-config": Mistake(
        "undeclared-tensor",
        model(
            setup='pb_utils.get_output_config_by_name(json.loads(args["model_config"]), '
            '"<<OLD|OUT>>")["dims"]'
        ),
        "NoneType",
    ),
    "optional-input": Mistake(
        "undeclared-tensor",
        model('k = pb_utils.get_input_tensor_by_name(request, "K")\ny = k.as_numpy()<<| if k else x>>'),
        "NoneType",
        config(more='input { name: "K" data_type: TYPE_FP32 dims: [1] optional: true }'),
    ),
    "parameter": Mistake(
        "missing-parameter",
        model(
            setup='json.loads(args["model_config"])["parameters"]["<<treshold|threshold>>"]["string_value"]'
        ),
        "KeyError",
        config(more=PARAMETER),
    ),
    "args-key": Mistake(
        "missing-parameter", model(setup='args["<<model_path|model_repository>>"]'), "KeyError"
    ),
    "return-in-loop": Mistake(
        "response-count",
        model(end="<<    |>>return responses").replace("        <<    |>>", "<<            |        >>"),
        MISCOUNT,
        config(more=PAIRS),
        "together",
    ),
    "first-request-only": Mistake(
        "response-count",
        plain(f"def execute(self, requests):\n return [{ANSWER}<<| for _ in requests>>]"),
        MISCOUNT,
        config(more=PAIRS),
        "together",
    ),
    "append-after-loop": Mistake(
        "response-count",
        plain(
            f"def execute(self, requests):\n out = []\n for r in requests:\n  a = {ANSWER}\n <<| "
            ">>out.append(a)\n return out"
        ),
        MISCOUNT,
        config(more=PAIRS),
        "together",
    ),
    "no-list": Mistake(
        "response-count",
        plain(f"def execute(self, requests):\n return <<|[>>{ANSWER}<<|]>>"),
        "Expected a list",
    ),
    "no-return": Mistake("response-count", model(end="<<|return >>responses"), "error|DEADLINE"),
    "skipped": Mistake("response-count", model("if x[0] > 0:\n <<continue|pass>>\ny = x"), MISCOUNT),
    "decoupled-list": Mistake(
        "decoupled-returns", model(), "must return None", config(more=f"<<{DECOUPLED}|>>"), "stream"
    ),
    "not-decoupled": Mistake(
        "stream-not-decoupled",
        streaming("for k in range(3):\n sender.send(reply(x))\nsender.send(flags=FINAL)"),
        "error|no end",
        config(more=f"<<|{DECOUPLED}>>"),
        "stream",
    ),
    "no-final": Mistake(
        "stream-never-ends",
        streaming("sender.send(reply(x)<<|, 1>>)").replace("FINAL", "END").replace("END = ", "# "),
        "no end",
        config(more=DECOUPLED),
        "stream",
    ),
    "id-as-key": Mistake(
        "state-by-request-id",
        model(
            "key = <<request.request_id()|time.time()>>\ny = self.sums[key] = self.sums.get(key, 0) + x",
            "self.sums = {}",
        ),
        r"\[3\.",
        sent="twice",
    ),
    "id-in-global": Mistake(
        "state-by-request-id",
        model("y = CACHE.setdefault(str(<<request.request_id()|x>>), x + 0)", top="CACHE = {}"),
        r"\[1\..*\[1\.",
        sent="twice",
    ),
    "set-in-thread": Mistake(
        "shared-request-state",
        streaming(
            "threading.Thread(target=self.run, args=(sender, x.copy())).start()",
            "def run(self, sender, x):\n self.x = x\n time.sleep(0.5)\n sender.send(reply(<<self.|>>x), "
            "FINAL)",
        ),
        r"\[2\..*\[2\.",
        config(more=DECOUPLED),
        "stream",
    ),
    "set-before-pool": Mistake(
        "shared-request-state",
        streaming(
            "self.x = x.copy()\nself.pool.submit(self.run, sender, self.x)",
            "def run(self, sender, x):\n time.sleep(0.5)\n sender.send(reply(<<self.|>>x), FINAL)",
            "self.pool = ThreadPoolExecutor(4)",
            "from concurrent.futures import ThreadPoolExecutor",
        ),
        r"\[2\..*\[2\.",
        config(more=DECOUPLED),
        "stream",
    ),
    "set-before-await": Mistake(
        "shared-request-state",
        streaming(
            "<<self.|>>mine = x.copy()\nawait asyncio.sleep(0.5)\nsender.send(reply(<<self.|>>mine), FINAL)",
            execute="async def execute",
        ),
        r"\[2\..*\[2\.",
        config(more=DECOUPLED),
        "stream",
    ),
    "lock-in-helper": Mistake(
        "lock-taken-twice",
        model("with self.lock:\n y = self.f(x)", LOCK, "def f(self, x):\n with self.lock:\n  return x"),
        "DEADLINE",
    ),
    "lock-acquired": Mistake(
        "lock-taken-twice",
        model(
            "GUARD.acquire()\n<<|GUARD.release()>>\nwith GUARD:\n y = x",
            top="from threading import Lock\nGUARD = Lock()",
        ),
        "DEADLINE",
    ),
    "stale-name": Mistake("bls-missing-model", calling('"<<|rank.>>scorer"'), "is not ready"),
    "stale-parameter": Mistake(
        "bls-missing-model",
        calling(
            "self.next",
            setup='self.next = json.loads(args["model_config"])["parameters"]["threshold"]["string_value"]',
        ),
        "is not ready",
        config(more=PARAMETER.replace("echo", "echo<<_v1|>>")),
    ),
    "call-input-name": Mistake("bls-mismatch", calling(inputs='[pb_utils.Tensor("<<X|IN>>", x)]'), "input"),
    "call-input-type": Mistake(
        "bls-mismatch", calling(inputs='[pb_utils.Tensor("IN", x.astype(np.<<int64|float32>>))]'), "data-type"
    ),
    "call-input-rank": Mistake(
        "bls-mismatch", calling(inputs='[pb_utils.Tensor("IN", x<<[None]|>>)]'), "unexpected shape"
    ),
    "call-lacks-input": Mistake(
        "bls-mismatch", calling(inputs='[<<|pb_utils.Tensor("IN", x)>>]'), "expected 1 inputs"
    ),
    "call-output-name": Mistake("bls-mismatch", calling(asks='"<<Y|OUT>>"'), "unexpected inference output"),
    "answer-output-name": Mistake("bls-mismatch", calling(reads='"<<Y|OUT>>"'), "NoneType"),
    "call-to-stream": Mistake("bls-mismatch", calling('"<<streamer|echo>>"'), "decoupled"),
    "async-serial": Mistake(
        "async-is-serial",
        calling('"slow"', execute="async def execute"),
        "one after the other",
        config().replace("KIND_CPU", "KIND_CPU<<| count: 2>>"),
        "overlapping",
    ),
    "implicit-state": Mistake(
        "state-not-kept",
        model(
            '<<y = x + pb_utils.get_input_tensor_by_name(request, "S").as_numpy()|y = self.s = x + self.s>>',
            "self.s = 0",
        ).replace('"OUT", y)', '"OUT", y)<<, pb_utils.Tensor("S_NEXT", y)|>>'),
        r"\[\[2\.",
        config(more=STATE),
        "sequence",
    ),
}


def write_pipeline(folder, name, is_faulty):
    """An ensemble of two steps that batch. The faulty first one leaves the batch dimension out."""
    step = config(more="max_batch_size: 4", dims="[1]")
    Mistake("", model("y = np.ones(<<1|(1, 1)>>, np.float32)"), "", step).write(
        folder / f"{name}_a", is_faulty
    )
    write_model(folder / f"{name}_b", step, model())
    steps = ensemble("IN", "OUT", f"IN > {name}_a > mid", f"mid > {name}_b > OUT", batch=4)
    wiring = (
        str(steps).replace('key: "a"', 'key: "IN"').replace('key: "x"', 'key: "OUT"').replace("[4]", "[1]")
    )
    write_repository(folder, **{name: wiring})
