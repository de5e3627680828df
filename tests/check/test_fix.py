"""What ``fix`` writes and what it leaves alone. test_live.py shows that the cures work."""

import shutil
import subprocess

import pytest

from check.builders import decoupled_config, ensemble, step_config, write_repository
from check.generator import STEP_MODELS, generate
from triton_casebook import CasebookError
from triton_casebook.ensembles import check, fix, preview_fix, read_models

CHAIN = str(ensemble("IN", "MID OUT", "IN > m > MID", "MID > m > OUT"))
STREAM = ensemble("IN", "OUT", "IN > source > s", "s > m > OUT")
CURABLE = {"output-subset", "nested-output-subset", "join-race", "shuffled-responses"}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def repository(tmp_path):
    return write_repository(tmp_path / "models", m=step_config(), e=CHAIN)


@pytest.mark.slow
def test_random_ensembles_keep_their_interface_and_models_and_a_second_fix_changes_nothing(tmp_path):
    before = write_repository(tmp_path / "before", **STEP_MODELS, **generate(range(1000, 1200)))
    original, result = contents(before), fix(before, tmp_path / "after")
    assert contents(before) == original and len(result.changes) > 40
    refused = {finding.model for finding in result.unfixed if finding.code not in CURABLE}
    assert {finding.model for finding in result.unfixed} == refused
    assert refused <= {finding.model for finding in check(before).findings if finding.code not in CURABLE}
    after = {model.name: model for model in read_models(result.out)}
    for model in read_models(before):
        new = after[model.name]
        assert (new.config.input, new.config.output) == (model.config.input, model.config.output)
        assert model.is_ensemble or new.source.text == model.source.text
    assert fix(result.out, tmp_path / "again").changes == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_formatting_survive(tmp_path, newline):
    text = f"# caf\xe9 MID\n{CHAIN}# the end".replace('"MID" }', "'MID' }  # \"MID\" stays").replace(
        "  ", "\t"
    )
    data = text.replace("\n", newline).encode("latin-1")
    fix(write_repository(tmp_path / "models", m=step_config(), e=data), tmp_path / "out")
    new = (tmp_path / "out/e/config.pbtxt").read_bytes()
    assert new.count(b"\n") == new.count(newline.encode()) > data.count(b"\n")
    lines = iter(new.replace(b'"MID_inner"', b"'MID'").splitlines())
    assert all(line in lines for line in data.splitlines())  # all there, and in order


@pytest.mark.skipif(not shutil.which("git"), reason="git applies the diff")
def test_the_diff_is_the_whole_change(repository, tmp_path):
    result = fix(repository, tmp_path / "out")
    assert preview_fix(check(repository)) == result.diff
    subprocess.run(["git", "apply"], input=result.diff.encode(), cwd=repository, check=True)
    assert contents(repository) == contents(result.out)


def test_a_safe_order_of_steps_is_preferred_to_new_models(tmp_path):
    graph = ensemble("IN EXTRA", "ONE TWO", "t > m > ONE", "IN > m > t", "t EXTRA > m > TWO")
    result = fix(write_repository(tmp_path / "models", m=step_config(), e=graph), tmp_path / "out")
    assert len(result.changes) == 1 and not result.unfixed
    assert sorted(path.name for path in result.out.iterdir()) == ["e", "m"]


def test_a_race_is_left_alone_on_a_release_that_does_not_have_it(tmp_path):
    graph = ensemble("IN", "OUT", "IN > m > A", "IN > n > B", "A B > m > j", "A B j > m > OUT")
    repository = write_repository(tmp_path / "models", m=step_config(), n=step_config(), e=graph)
    assert [change.code for change in fix(repository, tmp_path / "old", triton="2.33").changes] == [
        "join-race"
    ]
    assert fix(repository, tmp_path / "new", triton="2.36").changes == []


@pytest.mark.parametrize(
    "batcher",
    ["", "dynamic_batching {}", "dynamic_batching {\n  preserve_ordering: false  # why\n}", "# no newline"],
)
def test_preserve_ordering_joins_whatever_batcher_there_is(tmp_path, batcher):
    step = step_config(more=f"instance_group {{ count: 3 }}\n{batcher}").rstrip()
    repository = write_repository(tmp_path / "a", source=decoupled_config(), m=step, e=STREAM)
    result = fix(repository, tmp_path / "b", triton="24.10")
    assert read_models(result.out / "m")[0].config.dynamic_batching.preserve_ordering and not result.unfixed


def test_what_cannot_be_cured_is_said(tmp_path):
    repository = write_repository(
        tmp_path / "models",
        m=step_config(),
        source=decoupled_config() + "dynamic_batching { preserve_ordering: true }",
        template=CHAIN.replace("size: 0", "size: ${batch}"),
        typo=ensemble("IN", "OUT", "IN > m > OUY"),
    )
    result = fix(repository, tmp_path / "out")
    reasons = {finding.model: finding.fix for finding in result.unfixed}
    assert "--triton" in reasons["source"] and "template" in reasons["template"]
    assert "spelling" in reasons["typo"] and contents(result.out) == contents(repository)


def test_a_model_of_the_users_is_never_replaced_by_a_generated_one(repository, tmp_path):
    write_repository(repository, passthrough_fp32_1d=step_config())
    result = fix(repository, tmp_path / "out")
    assert (result.out / "passthrough_fp32_1d/config.pbtxt").read_text() == step_config()
    assert (result.out / "passthrough_fp32_1d_2").is_dir() and not result.unfixed


def test_no_write_goes_through_a_link(repository, tmp_path):
    (repository / "e").rename(tmp_path / "linked")
    (repository / "e").symlink_to(tmp_path / "linked")
    (repository / "loop").symlink_to(tmp_path)
    assert fix(repository, tmp_path / "out").changes
    assert (tmp_path / "linked/config.pbtxt").read_text() == CHAIN
    assert not any(path.is_symlink() for path in (tmp_path / "out").rglob("*"))


@pytest.mark.parametrize("path", ["e", "e/config.pbtxt"])
def test_one_model_becomes_a_repository_with_its_steps(repository, tmp_path, path):
    write_repository(repository, unrelated=step_config())
    result = fix(repository / path, tmp_path / "out")
    assert sorted(path.name for path in result.out.iterdir()) == ["e", "m", "passthrough_fp32_1d"]
    assert not check(result.out).findings


def test_out_must_be_new_or_empty_and_outside_the_original(repository, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/notes").write_text("mine")
    (tmp_path / "alias").symlink_to(repository)
    before = contents(tmp_path)
    for out in ("full", "full/notes", "models", "models/new", "alias/new", "."):
        with pytest.raises(CasebookError, match="--out"):
            fix(repository, tmp_path / out)
    assert contents(tmp_path) == before
    (tmp_path / "empty").mkdir()
    assert not fix(repository, tmp_path / "empty").unfixed


def test_a_full_disk_is_blamed_and_nothing_is_left_behind(repository, tmp_path, monkeypatch):
    def disk_full(source, target):
        raise OSError(28, "No space left on device", str(source), None, str(target))  # as shutil has it

    monkeypatch.setattr(shutil, "copyfile", disk_full)
    with pytest.raises(CasebookError, match=r"Cannot write the copy to \S+out: No space"):
        fix(repository, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["models"]


@pytest.mark.parametrize("exists", [False, True])
def test_the_copy_keeps_every_mode(repository, tmp_path, exists):
    modes = {"e/config.pbtxt": 0o400, "m/1/model.py": 0o750, "m/1": 0o700, "m": 0o710, "e": 0o500, "": 0o700}
    for name, mode in modes.items():
        (repository / name).chmod(mode)
    if exists:
        (tmp_path / "out").mkdir()
    assert fix(repository, tmp_path / "out").changes
    assert {name: (tmp_path / "out" / name).stat().st_mode & 0o777 for name in modes} == modes
    assert fix(repository / "m", tmp_path / "one").out.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("path", ["m", "m/config.pbtxt"])
def test_one_model_keeps_its_files_its_environment_and_what_it_calls(tmp_path, path):
    settings = {"EXECUTION_ENV_PATH": "$$TRITON_MODEL_DIRECTORY/../env.tar.gz", "next": "by_parameter"}
    config = "".join(
        f'parameters {{ key: "{k}" value {{ string_value: "{v}" }} }}' for k, v in settings.items()
    )
    others = dict.fromkeys(["by_parameter", "by_helper", "unrelated", "step"], step_config())
    models = write_repository(
        tmp_path / "models", m=step_config() + config, pipeline=ensemble("a", "x", "a > step > x"), **others
    )
    files = {
        "env.tar.gz": "packed",
        "m/vocabulary.txt": "words",
        "m/1/model.py": "import helper\nclass TritonPythonModel:\n def execute(self, rs): helper.call()",
        "m/1/helper.py": "def call(): pb.InferenceRequest(model_name='by_helper')",
        "by_helper/1/model.py": "class TritonPythonModel:\n def execute(s, rs): "
        "pb.InferenceRequest(model_name='pipeline')",
    }
    for name, text in files.items():
        (models / name).write_text(text)
    result = fix(models / path, tmp_path / "out")
    assert contents(result.out) == {k: v for k, v in contents(models).items() if "unrelated" not in k}
    assert not result.left_out


def test_a_callee_that_cannot_be_told_earns_no_tick(repository, tmp_path):
    call = "pb_utils.InferenceRequest(model_name=input(), inputs=[], requested_output_names=[]).exec()"
    code = repository / "m/1/model.py"
    code.write_text(code.read_text().replace("shape = arrays", f"{call}\n        shape = arrays"))
    conclusion = fix(repository / "m", tmp_path / "out").conclusion
    assert conclusion.tone == "unsure" and "the copy may lack" in conclusion.headline


def test_a_loose_config_takes_along_only_what_it_names(tmp_path):
    labelled = step_config().replace('name: "x"', 'name: "x" label_filename: "labels.txt"')
    for name, text in {"net.pbtxt": f'name: "net" {labelled}', "labels.txt": "cat", "diary.txt": ""}.items():
        (tmp_path / name).write_text(text)
    assert set(contents(fix(tmp_path / "net.pbtxt", tmp_path / "out").out)) == {
        "net/net.pbtxt",
        "net/labels.txt",
    }


def test_the_encoding_and_the_version_folder_are_cured_too(tmp_path):
    repository = write_repository(
        tmp_path / "models", m=step_config().encode("utf-8-sig"), e=CHAIN.encode("utf-16")
    )
    shutil.rmtree(repository / "e/1")
    result = fix(repository, tmp_path / "out")
    assert {change.code for change in result.changes} == {"encoding", "no-version", "output-subset"}
    assert not check(result.out).findings


def test_the_copy_takes_no_more_room_and_keeps_dead_links(repository, tmp_path):
    store, weights = tmp_path / "store", repository / "m/1"
    store.mkdir()
    (store / "big.bin").write_bytes(b"w" * 2_000_000)
    with (weights / "sparse.bin").open("wb") as stream:
        stream.seek(2**29)
        stream.write(b"middle")
        stream.truncate(2**30)
    (weights / "outside.bin").symlink_to("../../../store/big.bin")
    (weights / "folder").symlink_to(store)
    (weights / "inside.bin").symlink_to(weights / "sparse.bin")
    (weights / "twin.bin").hardlink_to(weights / "sparse.bin")
    (weights / "dead.bin").symlink_to("/no/such/volume")
    copy = fix(repository, tmp_path / "deeper/out").out / "m/1"
    assert sum(path.lstat().st_blocks for path in copy.iterdir()) * 512 < 1_000_000
    assert (copy / "outside.bin").resolve() == (copy / "folder/big.bin").resolve() == store / "big.bin"
    assert (copy / "inside.bin").resolve() == copy / "sparse.bin"
    assert (copy / "twin.bin").samefile(copy / "sparse.bin") and not (copy / "twin.bin").samefile(
        weights / "twin.bin"
    )
    assert str((copy / "dead.bin").readlink()) == "/no/such/volume"
    with (copy / "sparse.bin").open("rb") as stream:
        assert stream.seek(0, 2) == 2**30 and stream.seek(2**29 - 1) and stream.read(8) == b"\0middle\0"


def test_a_linked_config_is_cured_in_the_copy_only(repository, tmp_path):
    (repository / "e/config.pbtxt").rename(tmp_path / "shared.pbtxt")
    (repository / "e/config.pbtxt").symlink_to(tmp_path / "shared.pbtxt")
    assert not fix(repository, tmp_path / "out").unfixed
    assert (tmp_path / "shared.pbtxt").read_text() == CHAIN


@pytest.mark.parametrize("path", ["", "e", "e/configs/h100.pbtxt"])
def test_variants_are_cured_too(tmp_path, path):
    repository = write_repository(tmp_path / "models", source=decoupled_config(), m=step_config(), e=STREAM)
    streamed = ensemble("IN", "RAW OUT", "IN > source > RAW", "RAW > m > OUT")
    for name, text in {"e": streamed, "m": step_config(more="instance_group { count: 3 }")}.items():
        (repository / name / "configs").mkdir()
        (repository / name / "configs/h100.pbtxt").write_text(str(text))
    result = fix(repository / path, tmp_path / "out")
    assert {change.file for change in result.changes} == {"e/configs/h100.pbtxt", "m/configs/h100.pbtxt"}
    assert not result.unfixed and (result.out / "passthrough_fp32_1d/config.pbtxt").is_file()


def test_a_steps_variant_is_cured_for_an_ensemble_that_has_none(tmp_path):
    repository = write_repository(tmp_path / "models", source=decoupled_config(), m=step_config(), e=STREAM)
    (repository / "m/configs").mkdir()
    (repository / "m/configs/h100.pbtxt").write_text(step_config(more="instance_group { count: 3 }"))
    result = fix(repository, tmp_path / "out")
    assert [change.file for change in result.changes] == ["m/configs/h100.pbtxt"] and not result.unfixed


@pytest.mark.skipif(not shutil.which("git"), reason="git applies the diff")
@pytest.mark.parametrize("graph", [CHAIN, str(ensemble("IN", "OUT", "IN > m > OUT"))])
def test_the_preview_shows_a_new_version_folder_and_a_dropped_byte_order_mark(tmp_path, graph):
    repository = write_repository(tmp_path / "models", m=step_config().encode("utf-8-sig"), e=graph)
    shutil.rmtree(repository / "e/1")
    diff, result = preview_fix(check(repository)), fix(repository, tmp_path / "out")
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=repository, check=True)
    assert "e/1/.keep" in diff and contents(repository) == contents(result.out)


def test_an_ignored_finding_is_left_alone_and_leaves_no_tick(tmp_path):
    graph = f"# triton-casebook: ignore output-subset\n{CHAIN}"
    result = fix(write_repository(tmp_path / "models", m=step_config(), e=graph), tmp_path / "out")
    assert not result.changes and result.conclusion.tone == "unsure"
    assert "Ignored: output-subset in 'e'" in result.conclusion.headline
