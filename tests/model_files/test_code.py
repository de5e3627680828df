"""The rules about ``model.py``: each mistake is named, and no sound look-alike is."""

import pytest

from model_files.mistakes import (
    ANSWER,
    DECOUPLED,
    HEAD,
    HELPERS,
    MISTAKES,
    PAIRS,
    TEXT,
    calling,
    config,
    model,
    plain,
    streaming,
    text,
    write_model,
)
from triton_casebook.configs.code import PythonCode
from triton_casebook.configs.python_model.readings import called_models
from triton_casebook.ensembles import check


def alarms(folder, **options):
    return [f for f in check(folder, **options).findings if f.severity != "info"]


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_its_twin_is_not(tmp_path, name):
    for helper, files in HELPERS.items():
        write_model(tmp_path / helper, *files)
    MISTAKES[name].write(tmp_path / "faulty", True)
    MISTAKES[name].write(tmp_path / "sound", False)
    assert {(f.model, f.code) for f in alarms(tmp_path)} == {("faulty", MISTAKES[name].rule)}


def codes(tmp_path, code, settings=None, **options):
    write_model(tmp_path / "m", settings or config(), code)
    findings = check(tmp_path, **options).findings
    return [finding.code for finding in findings if finding.severity != "info" or "not-read" in finding.code]


STREAMS, BINARY = config(more=DECOUPLED), config(gives="STRING")
RUN = "def run(self, sender, x):\n {}\n sender.send(reply(self.x), FINAL)"
START = "threading.Thread(target=self.run, args=(sender, x)).start()"
TAKES_LOCK = "def f(self):\n with self.lock:\n  pass"
FINAL_LINE = HEAD.splitlines()[-1]
HAS_LOCK = "self.lock = threading.Lock()"
LOOK_ALIKES = {
    "type-checking": model(top="import typing\nif typing.TYPE_CHECKING:\n T = pb_utils.Tensor"),
    "guarded-import": model(top="try:\n log = pb_utils.Logger\nexcept AttributeError:\n log = None"),
    "native-import": model(top="from c_python_backend_utils import Tensor"),
    "local-annotation": model("t: pb_utils.Tensor = None\ny = x"),
    "early-and-there": model(top="KIND = pb_utils.triton_string_to_numpy('TYPE_FP32')"),
    "main-block": model(top="if __name__ == '__main__':\n pb_utils.Tensor(undefined)"),
    "dead-code": model(methods="def unused(self):\n return undefined"),
    "star-import": model("y = scale(x)", top="from helpers import *"),
    "global-set-later": model("y = x * K", "global K\nK = 2"),
    "set-in-an-earlier-turn": model("if responses:\n print(last)\nlast = y = x"),
    "set-in-try": model("try:\n y = abs(x)\nexcept ValueError as e:\n print(e, y)\nfinally:\n print(y)"),
    "walrus": model("ys = [y := each for each in [x]]"),
    "closure-set-later": model("def f():\n return k\nt = threading.Timer(1, f)\nk = y = x"),
    "match": model("match x:\n case [a, *b]: y = a\n case {**c}: y = c\n case d: y = d"),
    "setattr": model("y = x * self.k", "for k, v in args.items():\n setattr(self, k, v)"),
    "hasattr": model("y = self.k if hasattr(self, 'k') else x"),
    "inherited": model("y = x * self.k", top="from base import Base").replace("Model:", "Model(Base):"),
    "decorated": model("y = self.f(x)", methods="@inject\ndef f(self, x, more): ...", top="inject = id"),
    "property": model("y = self.k.astype(np.float32)", methods="@property\ndef k(self): return np.ones(1)"),
    "cast-by-code": model("y = x.astype('<f4')"),
    "cast-again": model("y = x.astype(np.int32)\ny = y.astype(np.float32)"),
    "cast-for-inside": model("ids = x.astype(np.int32)\ny = table[ids]", top="table = np.ones(9, 'f4')"),
    "cast-then-lost": model("y = np.sqrt(x.astype(np.int16))"),
    "cast-by-branch": model("y = np.zeros(1)\nif y.dtype != np.float32:\n y = y.astype(np.float32)"),
    "cast-by-flag": model(
        "y = self.f(x, False)", methods="def f(s, x, w):\n return x.astype(float) if w else x"
    ),
    "cast-by-config": model(
        "y = np.zeros(1).astype(self.kind)",
        'out = pb_utils.get_output_config_by_name(json.loads(args["model_config"]), "OUT")\n'
        'self.kind = pb_utils.triton_string_to_numpy(out["data_type"])',
    ),
    "cast-for-a-call": calling(
        "NAME", '[pb_utils.Tensor("OUT", x.astype(int))]', top="NAME = os.getenv('N')"
    ),
    "torch-float": model("y = torch.from_numpy(x).to(torch.float).cpu().numpy()", top="import torch"),
    "list-replaced-in-loop": model("y = []\nfor k in x:\n y = np.append(y, k)\ny = y.astype('f4')"),
    "asks-for-type": (text("w", "w = x[0]\nw = w.encode() if isinstance(w, str) else w"), TEXT),
    "asks-in-helper": (
        model(
            "y = np.array([f(x[0])], object)", top="def f(w):\n return w if type(w) is bytes else w.encode()"
        ),
        TEXT,
    ),
    "tries-both": (text("w", "try:\n w = x[0].encode()\nexcept AttributeError:\n w = x[0]"), TEXT),
    "compares-both": (text("x[0] == 'a' or x[0] == b'a'", "if x[0] in ('a', b'a'): pass"), TEXT),
    "only-logged": (text("x[0]", "m = f'got {x[0]}'\npb_utils.Logger.log_info(m)\nprint(str(x[0]))"), TEXT),
    "repr-cut-off": (text("str(x[0])[2:-1]"), TEXT),
    "bytes-are-fine": (text("json.loads(x[0])['a'] + base64.b64decode(x[0].strip()).hex()"), TEXT),
    "decoded-in-place": (text("x[0].encode()", "for i in range(len(x)):\n x[i] = x[i].decode()"), TEXT),
    "text-as-bytes": (model("y = np.array([json.dumps({}).encode()], dtype=np.bytes_)"), BINARY),
    "base64-as-bytes": (model("y = np.array([base64.b64encode(x.tobytes())])"), BINARY),
    "picture-as-bytes": (
        model("b = io.BytesIO()\nself.im.save(b)\ny = np.array([b.getvalue()])", "self.im = id"),
        BINARY,
    ),
    "encoded-picture": (
        model("_, b = cv2.imencode('.jpg', x)\ny = np.array([b.tobytes()])", top="import cv2"),
        BINARY,
    ),
    "input-that-may-lack": model(
        'k = pb_utils.get_input_tensor_by_name(request, "K")\ny = k.as_numpy() if k else x'
    ),
    "parameter-asked-for": model(
        setup='p = json.loads(args["model_config"])["parameters"]\nif "k" in p: p["k"]'
    ),
    "parameter-default": model(
        setup='json.loads(args["model_config"])["parameters"].get("k", {}).get("a", 1)'
    ),
    "one-request-at-a-time": plain(f"def execute(self, requests):\n return [{ANSWER}]"),
    "counts-requests": (
        plain(f"def execute(self, requests):\n assert len(requests) == 1\n return [{ANSWER}]"),
        config(more=PAIRS),
    ),
    "error-then-continue": model(f"if x[0]:\n responses.append({ANSWER})\n continue\ny = x"),
    "helper-adds-error": model(
        "if x[0]:\n self.no(responses)\n continue\ny = x", methods="def no(s, r): r.append(1)"
    ),
    "inner-continue": model("for k in x:\n if k: continue\ny = x"),
    "ends-elsewhere": (
        streaming("sender.send(reply(x))\nend(sender)", top="from a import end").replace(FINAL_LINE, ""),
        STREAMS,
    ),
    "one-response-sent": streaming("sender.send(reply(x), FINAL)"),
    "id-logged": model(
        "print(request.request_id())\nself.seen[request.request_id()] = 1\ny = x", "self.seen = {}"
    ),
    "id-or-own": model("y = self.s.get(request.request_id() or time.time(), x)", "self.s = {}"),
    "id-required": model(
        "k = request.request_id()\nif not k: raise ValueError\ny = self.s[k]", "self.s = {}"
    ),
    "correlation-id": model("y = self.s.get(request.correlation_id(), x)", "self.s = {}"),
    "self-without-threads": model("self.x = x\ny = self.x"),
    "self-only-written": (
        streaming(f"self.last = x\n{START}", RUN.format("pass"), "self.x = np.ones(1, 'f4')"),
        STREAMS,
    ),
    "self-under-lock": (
        streaming(
            START,
            "def run(self, s, x):\n with self.lock:\n  self.x = x\n  s.send(reply(self.x), 1)",
            HAS_LOCK,
        ),
        STREAMS,
    ),
    "running-total": (streaming(START, RUN.format("self.x = self.x + x")), STREAMS),
    "set-once": (streaming(START, RUN.format("if self.x is None: self.x = x"), "self.x = None"), STREAMS),
    "thread-joined": (streaming(f"t = {START[:-8]}\nt.start()\nt.join()", RUN.format("self.x = x")), STREAMS),
    "thread-local": (
        streaming(
            START, RUN.replace("self.x", "self.l.x").format("self.l.x = x"), "self.l = threading.local()"
        ),
        STREAMS,
    ),
    "one-worker": (
        streaming(
            "self.p.submit(self.run, sender, x)",
            RUN.format("self.x = x"),
            "self.p = ThreadPoolExecutor(1)",
            "from concurrent.futures import ThreadPoolExecutor",
        ),
        STREAMS,
    ),
    "lock-in-turn": model("with self.lock:\n y = x\nself.f()", HAS_LOCK, TAKES_LOCK),
    "two-locks": model(
        "with self.k:\n self.f()\ny = x", f"{HAS_LOCK}; self.k = threading.Lock()", TAKES_LOCK
    ),
    "lock-in-new-thread": model(
        "with self.lock:\n threading.Thread(target=self.f).start()\ny = x", HAS_LOCK, TAKES_LOCK
    ),
    "lock-tried": model("with self.lock:\n self.lock.acquire(blocking=False)\ny = x", HAS_LOCK),
    "lock-by-flag": model(
        "with self.lock:\n y = self.f(x, True)",
        HAS_LOCK,
        "def f(self, x, held):\n if held: return x\n with self.lock: return x",
    ),
    "lock-released": model(
        "self.lock.acquire()\ntry:\n y = x\nfinally:\n self.lock.release()\nself.f()", HAS_LOCK, TAKES_LOCK
    ),
    "exit-at-load": model(setup="if not args: os._exit(1)"),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_sound_code_that_looks_like_a_mistake_is_left_alone(tmp_path, name):
    files = LOOK_ALIKES[name]
    assert codes(tmp_path, *([files] if isinstance(files, str) else files)) == []


@pytest.mark.parametrize(
    "code, settings, rule",
    [
        (
            model("y = net(x).argmax(1).to(torch.int32).cpu().numpy()", top="import torch\nnet = id"),
            None,
            "output-type",
        ),
        (
            model("y = x").replace(
                'Tensor("OUT", y)', 'Tensor.from_dlpack("OUT", to_dlpack(torch.ones(1).half()))'
            )
            + "\nimport torch\nfrom torch.utils.dlpack import to_dlpack",
            None,
            "output-type",
        ),
        (model("y = torch.from_numpy(x)", top="import torch"), None, "not-an-array"),
        (
            text("self.t([w for w in x.tolist()])").replace("pass", "self.t = T.from_pretrained('a')")
            + "\nfrom transformers import AutoTokenizer as T",
            TEXT,
            "bytes-as-text",
        ),
        (
            model(
                "b = io.BytesIO()\ntorch.save(x, b)\ny = np.array([b.getvalue()], 'S')", top="import torch"
            ),
            BINARY,
            "bytes-cut-short",
        ),
        (
            model("k = request.request_id()\nif k not in self.s: self.s[k] = x\ny = x", "self.s = dict()"),
            None,
            "state-by-request-id",
        ),
        (model("with self.lock:\n with self.lock:\n  y = x", HAS_LOCK), None, "lock-taken-twice"),
        (
            model("with self.lock:\n self.g()\ny = x", HAS_LOCK, f"{TAKES_LOCK}\ndef g(self): self.f()"),
            None,
            "lock-taken-twice",
        ),
        (
            streaming(f"global X\nX = x\nif x[0]: {START}", RUN.replace("self.x", "X").format("pass")),
            STREAMS,
            "shared-request-state",
        ),
        (
            streaming(
                "self.s = sender\ndef go(): self.s.send(None, FINAL)\nthreading.Thread(target=go).start()"
            ),
            STREAMS,
            "shared-request-state",
        ),
        (
            "try:\n import triton_python_backend_utils as u\nexcept ImportError:\n u = None\n"
            + model(top="class E(u.TritonModelException): ..."),
            None,
            "utils-at-import",
        ),
    ],
)
def test_other_spellings(tmp_path, code, settings, rule):
    assert codes(tmp_path, code, settings) == [rule]


def test_only_what_certainly_stops_loading_is_an_error(tmp_path):
    for setup, severity in (("print(k)", "error"), ("if os.getenv('A'): print(k)", "warning")):
        write_model(tmp_path / "m", config(), model(setup=setup))
        assert [finding.severity for finding in alarms(tmp_path)] == [severity]


def test_every_served_version_is_read(tmp_path):
    write_model(tmp_path / "m", config(), model("y = k"))
    (tmp_path / "m/2").mkdir()
    (tmp_path / "m/2/model.py").write_text(model())
    assert alarms(tmp_path) == []
    (tmp_path / "m/config.pbtxt").write_text(config(more="version_policy { all {} }"))
    assert "1/model.py" in alarms(tmp_path)[0].message


def test_the_models_that_code_calls(tmp_path):
    for helper, files in HELPERS.items():
        write_model(tmp_path / helper, *files)
    MISTAKES["stale-parameter"].write(tmp_path / "by_parameter", False)
    write_model(tmp_path / "by_constant", config(), calling("NEXT", top="NEXT = 'sl' + 'ow'"))
    called = {each.name: list(called_models(each)) for each in check(tmp_path).models}
    assert (called["by_parameter"], called["by_constant"], called["echo"]) == (["echo"], ["slow"], [])


def test_a_call_from_another_class_of_the_file(tmp_path):
    helper = "class H:\n def ask(self):\n  pb_utils.InferenceRequest('', 0, [], [], 'm').exec()"
    assert "bls-cycle" in codes(tmp_path, model("y = self.h.ask()", "self.h = H()", top=helper))


def test_how_code_names_the_model_that_it_calls():
    parameter = 'json.loads(args["model_config"])["parameters"]["next"]["string_value"]'
    for name, expected in (
        ('"a"', ("a", False, ())),
        ('args["model_name"]', ("", True, ())),
        (parameter, ("", False, ("next",))),
        ('os.getenv("A")', ("", False, ())),
    ):
        (call,) = PythonCode("", calling("self.to", setup=f"self.to = {name}").encode()).calls
        assert call[1:] == expected


def test_no_message_quotes_a_literal_that_is_no_name(tmp_path):
    setup = 'args["hunter2"]\njson.loads(args["model_config"])["parameters"]["hunter2"]'
    code = text("x[0] == 'hunter2' or 'hunter2' + x[0] or 'hunter2'.decode()").replace(
        "pass", setup.replace("\n", ";")
    )
    write_model(tmp_path / "m", TEXT, code)
    write_model(tmp_path / "n", TEXT, code + "key = 'hunter2' 'hunter2")
    result = check(tmp_path, deployed=True)
    assert len(alarms(tmp_path)) >= 5 and "hunter2" not in str(result.to_json())


@pytest.mark.parametrize(
    "code",
    [
        model() + "  else",
        "from elsewhere import TritonPythonModel",
        "from base import Base\nclass TritonPythonModel(Base): ...",
        model() + "#" * (1 << 20),
        model("y = " + "+".join(["x"] * 2000)),
        model("y = f0(x)", top="\n".join(f"def f{i}(x): " + f"f{i + 1}(x);" * 30 for i in range(9))),
    ],
    ids=["syntax", "imported", "inherited", "large", "deep", "exponential"],
)
def test_code_that_was_not_read_earns_no_tick(tmp_path, code):
    assert codes(tmp_path, code) == ["model-file-not-read"]
    assert [each.name for each in check(tmp_path).unjudged] == ["m"]


@pytest.mark.parametrize(
    "line", ["a = [a, a, a, a]", "a = a + a", "a = f'{a}{a}'", "a = (a, [a] * 9)", "a = a.a"]
)
def test_a_value_that_doubles_stays_small(tmp_path, line):
    start = "a = 'x'" if "'" in line else "a = np" if "." in line else "a = [x]"
    assert codes(tmp_path, model("\n".join([start, *[line] * 300, "y = x"]))) == []
