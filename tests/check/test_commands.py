"""The command-line contract of ``check`` and ``fix``."""

import re

import pytest

from check.builders import ensemble, step_config, write_repository
from support import cli, cli_json
from triton_casebook.ensembles import check, fix

CHAIN = ensemble("IN", "MID OUT", "IN > m > MID", "MID > m > OUT")


@pytest.fixture
def repository(tmp_path):
    return write_repository(tmp_path / "my models", m=step_config(), e=CHAIN)


def test_check_exits_1_only_for_an_error_and_imports_no_heavy_library(repository):
    done = cli("check", repository, env={"PYTHONPROFILEIMPORTTIME": 1})
    assert done.returncode == 0 and "warning [output-subset]" in done.stdout and "applies to" in done.stdout
    assert "tritonclient" in done.stderr and not re.search(
        r"\| +(grpc|pandas|matplotlib|onnx)\n", done.stderr
    )
    (finding,) = cli_json("check", repository, "--outputs", "OUT", "--triton", "25.06", status=1)["findings"]
    assert {"code", "severity", "model", "file", "line", "message", "fix"} <= set(finding)
    assert finding["file"] == str(repository / "e/config.pbtxt")


def test_what_cannot_be_done_exits_2_with_the_cause(repository):
    done = cli("check", repository, "--triton", "latest", "--json")
    assert (done.returncode, done.stdout) == (2, "") and "not a Triton release" in done.stderr


def test_fix_exits_1_when_something_is_left(repository, tmp_path):
    done = cli("fix", repository, "--out", tmp_path / "one")
    assert done.returncode == 0 and '+    output_map { key: "x" value: "MID_inner" }' in done.stdout
    write_repository(repository, typo=ensemble("IN", "OUT", "IN > m > OUY"))
    result = cli_json("fix", repository, "--out", tmp_path / "two", status=1)
    assert [len(result["changes"]), len(result["unfixed"])] == [1, 1]


def test_the_graph_and_the_page_are_written(repository, tmp_path):
    cli_json("check", repository, "--graph", tmp_path / "graph.png", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert "output-subset" in page and "MID_inner" in page and str(tmp_path) not in page


def test_names_stay_text(tmp_path):
    name = r"<script>$x$\033[31m\"'"
    graph = str(CHAIN).replace("MID", name)
    repository = write_repository(tmp_path / "models", m=step_config(), e=graph)
    found, fixed = check(repository), fix(repository, tmp_path / "out")
    assert fixed.changes and not fixed.unfixed
    for result in (found, fixed):
        assert "&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()
        assert "\033" not in result.text() and str(tmp_path) not in repr(result) + result._repr_html_()
