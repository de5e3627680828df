"""No piece of a repository is run as a command."""

import subprocess
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triton_casebook import CasebookError, Models, start_triton
from triton_casebook.servers import Model
from triton_casebook.servers.admission import require_safe_text
from triton_casebook.servers.shell import unsafe_characters, unsafe_pieces
from triton_casebook.servers.workspace import Workspace
from triton_casebook.versions import UNNUMBERED, parse_version

OLD, NEW = parse_version("25.07"), parse_version("25.08")
CODE = {"1/model.py": b""}


def python(more="", files=CODE):
    return Model(f'backend: "python"\n{more}', files)


def environment(path):
    return f'parameters {{ key: "EXECUTION_ENV_PATH" value {{ string_value: "{path}" }} }}'


@pytest.mark.parametrize(
    ("name", "model", "said"),
    [
        ("resnet (v2)", python(), "name of the model 'resnet .v2.' holds ' ' and '.'"),
        ("`id`", Model("", CODE, has_config=False), "name of"),
        ("two\nlines", python(), "name of"),
        ("m", python('instance_group { name: "a$(id)" }'), "instance_group.name"),
        ("m", python(r'instance_group [ { name: "a" }, { name: "\140id" "\x60" } ]'), "instance_group.name"),
        ("m", python('default_model_filename: "a;id"'), "default_model_filename"),
        ("m", python(environment("$$TRITON_MODEL_DIRECTORY/`id`")), "EXECUTION_ENV_PATH"),
        ("m", python('instance_group { name: "`id`" } }'), "does not parse"),
        ("../outside", python(), "cannot be the name"),
    ],
)
def test_it_is_refused_before_anything_is_fetched_or_started(monkeypatch, tmp_path, name, model, said):
    monkeypatch.setenv("TRITON_CASEBOOK_CACHE", str(tmp_path))
    with pytest.raises(CasebookError, match=said):
        start_triton(Models({name: model}))
    assert not any(tmp_path.iterdir())


def test_an_environment_is_followed_through_links_and_an_archive_is_safe(tmp_path):
    (tmp_path / "a;b").mkdir()
    (tmp_path / "a;b/my env.tar.gz").touch()
    (tmp_path / "link").symlink_to("a;b")
    folder = tmp_path / "models/m"
    (piece,) = unsafe_pieces("m", python(environment(tmp_path / "link")).config, OLD, folder)
    assert piece.characters == ";"
    assert not unsafe_pieces("m", python(environment(tmp_path / "link/my env.tar.gz")).config, OLD, folder)
    assert not unsafe_pieces("m", python(environment("$$TRITON_MODEL_DIRECTORY/env")).config, OLD)


def test_what_reaches_no_shell_is_let_through(tmp_path):
    others = {"all (v2)": Model('platform: "ensemble"'), "net (v2)": Model("", {"1/model.onnx": b""})}
    require_safe_text(Models({**others, "modèle-1.0": python()}), OLD, tmp_path / "models")
    require_safe_text(Models({"two words": python()}), NEW, tmp_path / "models")
    assert [unsafe_characters("a (b)", each) for each in (OLD, NEW, UNNUMBERED)] == [" ()", "()", " ()"]


@settings(max_examples=5)
@given(st.lists(st.text(st.characters(codec="utf-8", max_codepoint=255), min_size=1), min_size=10))
def test_bash_leaves_alone_what_is_called_safe(texts):
    words = ["x" + "".join(c for c in text if not unsafe_characters(c)) for text in texts]
    printed = subprocess.check_output(["bash", "-c", f"exec printf '%s\\0' {' '.join(words)}"])
    assert printed.decode().split("\0")[:-1] == words


def test_our_own_paths_are_safe_wherever_tmpdir_leads(monkeypatch, tmp_path):
    (tmp_path / "a `b`").mkdir()
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        subprocess.run(["ln", "-s", tmp_path / "a `b`", f"{short}/t"], check=True)
        for folder in (tmp_path / "a `b`", f"{short}/t"):
            monkeypatch.setattr(tempfile, "tempdir", str(folder))
            with Workspace() as workspace:
                assert not unsafe_characters(str(workspace.folder.resolve()))
