"""URLs, paths and names in a pasted log."""

import getpass
import socket

import pytest

from triton_casebook.privacy import scrub
from triton_casebook.view.cards import Card
from triton_casebook.view.page import write_page


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("see https://gw.example/v2?api_key=abc&b=1.", "see https://gw.example/v2?<secret>."),
        ("https://gw.example/file?abc123, then", "https://gw.example/file?<secret>, then"),
        ("https://gw.example/#access_token=abc", "https://gw.example/#<secret>"),
        ('"POST /v2/models/x/infer?sig=abc HTTP/1.1"', '"POST /v2/models/x/infer?<secret> HTTP/1.1"'),
        ("gw:8000/v2?k=abc", "gw:8000/v2?<secret>"),
        ("redis://:p/w@d@cache:6379/0", "redis://<secret>@cache:6379/0"),
        ("https://abc@git.example/x", "https://<secret>@git.example/x"),
        ("--url me:pw@gw.example:8001", "--url <secret>@gw.example:8001"),
        ('{"password": "plain", "n": 1}', '{"password": "<secret>", "n": 1}'),
        ("AccountName=a;AccountKey=abc+d==;x", "AccountName=a;AccountKey=<secret>;x"),
        ("Authorization: Basic dXNlcjpwYXNzMQ==", "Authorization: Basic <secret>"),
        ("/srv/acme/models/ranker/1/model.py(30): run", ".../ranker/1/model.py(30): run"),
        ("open /mnt/acme/repo/ranker/config.pbtxt: no", "open .../ranker/config.pbtxt: no"),
        ("'/data/acme corp/models/ranker/labels.txt'", "'.../ranker/labels.txt'"),
        ("in /mnt/My Drive/acme/ranker/2.", "in .../ranker/2."),
        ("--model-repository=/srv/acme/models --x", "--model-repository=.../models --x"),
        (r"At:\n/srv/acme/ranker/1/model.py\n", r"At:\n.../ranker/1/model.py\n"),
        (r"\/srv\/acme\/a.py", ".../a.py"),
        ("/home/grace/acme/client.py and /home/grace", "~/.../client.py and ~"),
        ("/opt/acme/lib/python3.10/site-packages/torch/a.py", ".../site-packages/torch/a.py"),
        ("/opt/tritonserver/acme/ranker/1/model.py", "/opt/tritonserver/.../ranker/1/model.py"),
        (r"C:\Users\grace\acme\ranker\1\model.py", "C:.../ranker/1/model.py"),
        ("s3://acme/models/ranker/1/model.onnx, s3://acme", "s3://.../ranker/1/model.onnx, s3://..."),
        ("file:///srv/acme/a.txt", "file://.../a.txt"),
    ],
)
def test_what_gives_something_away_is_cut(text, shared):
    assert scrub(text) == shared == scrub(shared)


@pytest.mark.parametrize(
    "text",
    [
        "POST /v2/models/x/versions/1/infer to http://localhost:8000/v2/health/ready or /metrics",
        "/inference.GRPCInferenceService/ModelInfer and/or 1/2, I/O",
        "/dev/shm, /dev/shm/triton_python_backend_shm_region_1, /dev/null, HOME=/tmp",
        "/opt/tritonserver /opt/tritonserver/backends/python/libtriton_python.so /usr/local/cuda/lib64",
        "/models/ranker/1/model.py /models/ranker/labels.txt ./casebook-runs/a/b.html ~/.cache/pip/x",
        "$$TRITON_MODEL_DIRECTORY/envs/a.tar.gz ${PWD}/a/b <cache>/a/b",
        "https://github.com/triton-inference-server/server/issues/1#top, git+https://host:22/a/b@v1",
        "Is it ready? unexpected token: foo, max_tokens=5, token=3, HF_TOKEN=$TOKEN, image:24.10@sha256:abc",
    ],
)
def test_what_is_the_same_everywhere_stays(text):
    assert scrub(text) == text


@pytest.mark.parametrize("name", ["grace", "queue", "ranker"])
def test_a_name_is_hidden_whatever_our_docs_say(monkeypatch, name):
    monkeypatch.setattr(getpass, "getuser", lambda: name)
    monkeypatch.setattr(socket, "gethostname", lambda: "stream.example.com")
    assert scrub(f"owned by {name} on stream") == "owned by <user> on <host>"


def test_an_everyday_word_is_hidden_only_where_it_is_a_name(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "max")
    monkeypatch.setattr(socket, "gethostname", lambda: "server")
    assert scrub("max@server: the server got more than max") == "<user>@<host>: the server got more than max"


def test_a_page_shows_no_folder_and_no_query(tmp_path):
    log = "`/srv/MARK/models/ranker/1/model.py` cannot reach https://gw.example/a?k=MARK&b=MARK"
    page = write_page(tmp_path / "page.html", log, [log, Card(log, details=[("Log", log)])]).read_text()
    assert "MARK" not in page and page.count(".../ranker/1/model.py") == 5
