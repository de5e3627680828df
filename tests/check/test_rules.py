"""What the live oracle does not reach: wording, severities, races, sizes and scale."""

import re
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import FP32, Ensemble, Step, decoupled_config, ensemble, step_config, write_repository
from check.generator import STEP_MODELS, generate
from triton_casebook import CasebookError
from triton_casebook.checking.reference import findings_page
from triton_casebook.checking.registry import rules_in
from triton_casebook.ensembles import check, check_configs
from triton_casebook.ensembles.race import Scheduler
from triton_casebook.load import infer_request

PLAIN = dict.fromkeys(["m", "left", "right"], step_config())
CHAIN = ensemble("IN", "MID OUT", "IN > m > MID", "MID > m > OUT")
FORK = ("IN > left > A", "IN > right > B")


def judged(models=PLAIN, triton=None, outputs=None, **more):
    texts = {**models, **more}
    configs = [text_format.Parse(f'name: "{name}" {text}', ModelConfig()) for name, text in texts.items()]
    return check_configs(configs, triton=triton, outputs=outputs).findings


def only(code, findings):
    return [finding for finding in findings if finding.code == code]


@pytest.mark.parametrize(
    "graph, racy",
    [
        (ensemble("IN", "A B OUT", *FORK, "A B > m > OUT"), True),
        (ensemble("IN", "OUT", *FORK, "A B > m > j", "A B j > m > OUT"), True),  # a later reader holds both
        (ensemble("IN", "A OUT", *FORK, "A B > m > OUT"), False),
        (ensemble("IN", "ONE TWO", *FORK, "A B > m > ONE", "A B > m > TWO"), False),  # both start at once
        (ensemble("IN", "A B OUT", *FORK, "A B IN > m > OUT"), False),  # IN is freed by the first start
        (ensemble("IN", "A B OUT", "IN > left > A", "A > right > B", "A B > m > OUT"), False),
        (ensemble("IN", "A B OUT", "IN > left > A", "IN > left > B", "A B > m > OUT"), False),  # one thread
    ],
)
def test_the_join_race_is_reported_only_where_it_is_possible(graph, racy):
    findings = only("join-race", judged(e=graph))
    assert [(f.severity, f.steps, f.versions) for f in findings] == [
        ("warning", (2, 0, 1), "Triton before 2.36")
    ] * racy
    assert len(only("join-race", judged(e=graph, triton="23.06"))) == racy
    assert not only("join-race", judged(e=graph, triton="2.36"))


def test_every_reported_race_has_a_failing_order_in_the_scheduler_model(tmp_path):
    result = check(write_repository(tmp_path, **STEP_MODELS, **generate(range(400))))
    racy = [model for model in result.ensembles if only("join-race", result.findings_for(model))]
    assert len(racy) >= 2
    assert all(Scheduler.start(model.config, "2.33").can_fail() for model in racy)


def test_subsets_are_a_warning_until_the_user_names_one():
    (warning,) = judged(e=CHAIN)
    assert (warning.severity, warning.subsets) == ("warning", (("MID",), ("OUT",)))
    assert "{MID} and {OUT}" in warning.message
    assert [finding.severity for finding in judged(e=CHAIN, outputs=["OUT"])] == ["error"]
    assert [finding.severity for finding in judged(e=CHAIN, outputs=["OUT", "MID"])] == ["warning"]
    with pytest.raises(CasebookError, match="outputs are 'MID' and 'OUT'"):
        judged(e=CHAIN, outputs=["OTU"])


def test_a_nested_subset_is_an_error_when_no_request_can_avoid_it():
    inner = Step("chain", [["IN", "IN"]], [["OUT", "DEEP"]])
    outer = Ensemble({"IN": FP32}, {"DEEP": FP32}, [inner])
    assert [f.severity for f in only("nested-output-subset", judged(chain=CHAIN, e=outer))] == ["error"]
    outer.steps.append(Step("m", [["a", "IN"]], [["x", "SIDE"]]))
    outer.outputs["SIDE"] = FP32
    for outputs, severity in ((None, "warning"), (["SIDE"], "warning"), (["DEEP"], "error")):
        (finding,) = only("nested-output-subset", judged(chain=CHAIN, e=outer, outputs=outputs))
        assert (finding.severity, finding.subsets) == (severity, (("DEEP",),))


@pytest.mark.parametrize("dims, batch, warned", [("4", 8, True), ("4", 1, False), ("-1, 4", 8, False)])
def test_a_batch_into_a_step_with_no_dimension_for_it(dims, batch, warned):
    step = step_config(f"data_type: TYPE_FP32 dims: [{dims}]")
    findings = judged({"m": step}, e=ensemble("IN", "OUT", "IN > m > OUT", batch=batch))
    assert [finding.code for finding in findings] == ["unbatched-step"] * warned


def test_the_subsets_of_200_outputs_are_searched():
    names = ["IN", *(f"T{index}" for index in range(200))]
    steps = [f"{before} > m > {after}" for before, after in zip(names, names[1:], strict=False)]
    (finding,) = judged(e=ensemble("IN", " ".join(names[1:]), *steps))
    assert ("T100",) in finding.subsets and len(finding.message) < 600


def test_a_swapped_output_map_and_a_misspelt_writer_are_each_one_finding():
    swapped = ensemble("IN", "OUT", "IN > m > washed", "washed > m > OUT")
    swapped.steps[0].writes[0].reverse()
    (finding,) = judged(e=swapped)
    assert finding.code == "swapped-map" and 'key: "x" value: "washed"' in finding.fix
    (finding,) = judged(e=ensemble("IN", "GRADE", "IN > m > Grade"))
    assert (finding.code, finding.tensors) == ("unwritten-tensor", ("GRADE", "Grade"))


@pytest.mark.parametrize(
    "setting, severity",
    [
        ("instance_group { kind: KIND_CPU count: 3 }", "warning"),
        ("instance_group { kind: KIND_GPU gpus: [0, 1] }", "warning"),
        ("instance_group [{ kind: KIND_CPU }, { kind: KIND_CPU }] dynamic_batching { }", "warning"),
        ("instance_group { kind: KIND_GPU }", "info"),
        ("instance_group { kind: KIND_CPU }", None),
        ("instance_group { count: 3 } dynamic_batching { preserve_ordering: true }", "info"),
        ("instance_group { count: 3 } sequence_batching { }", None),
    ],
)
def test_a_stream_is_shuffled_by_several_instances_anywhere_downstream(setting, severity):
    models = {"m": step_config(), "source": decoupled_config(), "last": step_config(more=setting)}
    models["inner"] = ensemble("a", "x", "a > last > x")
    for tail in ("last", "inner"):
        graph = ensemble("IN", "OUT", "IN > source > s", "s > m > t", f"t > {tail} > OUT")
        assert [f.severity for f in judged(models, e=graph)] == [severity] * bool(severity)
    assert not judged(models, e=ensemble("IN", "OUT", "IN > last > t", "t > source > OUT"))


def test_the_largest_batch_that_fits_is_exact(tmp_path):
    image = 'max_batch_size: 4096 input { name: "image" data_type: TYPE_FP32 dims: [3, 224, 224] }'
    write_repository(tmp_path, m=image)
    (note,) = check(tmp_path).findings
    assert note.severity == "info" and re.findall(r"fits is (\d+)", note.message) == ["6", "3566"]
    size = infer_request("m", {"image": np.zeros((7, 3, 224, 224), np.float32)}).ByteSize()
    for limit, fits in ((size, 7), (size - 1, 6)):
        (warning,) = check(tmp_path, limit=limit).findings
        assert warning.severity == "warning" and f"fits is {fits})" in warning.message
    assert not check(tmp_path, limit=2**32).findings


def test_the_page_of_findings_is_what_the_rules_declare():
    written = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()
    assert written == findings_page(), "run: python -m triton_casebook.checking.reference > docs/findings.md"
    assert set(re.findall(r"^### `([a-z-]+)`", written, re.MULTILINE)) == set(rules_in())
    assert all(len(rule.page) > 40 for rule in rules_in().values())
