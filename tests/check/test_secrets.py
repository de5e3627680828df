"""No form of ``check`` or ``fix`` shows a parameter's value or a comment, and the copy keeps them all."""

import json

import pytest
from google.protobuf import json_format, text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import decoupled_config, ensemble, step_config, write_repository
from triton_casebook.checking.ci.github import annotations
from triton_casebook.checking.ci.sarif import sarif
from triton_casebook.ensembles import check, fix, preview_fix, write_diagnosis

MARK = "Zq7marked"
PARAMETER = 'parameters { key: "%s" value { string_value: %s } }'
VALUES = [
    f'"{MARK}"',
    f"hf_{MARK}",
    MARK.upper(),
    f"a {MARK} b: 1",
    f'"a" {MARK}',
    f'"a"{MARK}"b"',
    f'"{MARK}',
    f'"{MARK}\\q\\x"',
    f"“{MARK}”",
    f"https://user:{MARK}@host/x",
    f'"${{TOKEN:-{MARK}}}"',
    f"${{TOKEN:-{MARK}}}",
    f'"{MARK}{{{{ x }}}}"',
    f'["{MARK}"]',
    f'"a" string_value: "{MARK}"',
    "+1_234_987",
]
ELSEWHERE = [
    f"# HF_TOKEN={MARK}",
    f"hf_{MARK}",
    f"HF_TOKEN={MARK}",
    f'token: "{MARK}"',
    f'parameters {{ key: "TOKEN" value: "{MARK}" }}',
    f'parameters {{ "TOKEN": "{MARK}" }}',
    f'metric_tags {{ key: "a" value: {MARK} }}',
    PARAMETER % ("EXECUTION_ENV_PATH", f'"$$TRITON_MODEL_DIRECTORY/env.tgz?sig={MARK}"'),
    PARAMETER % ("EXECUTION_ENV_PATH", f'"/envs/a b?sig={MARK}"'),
    f'model_warmup {{ name: "{MARK}" batch_size: 1 '
    f'inputs {{ key: "a" value {{ input_data_file: "{MARK}" }} }} }}',
]
SHUFFLES = step_config(more="instance_group { kind: KIND_CPU count: 2 }")


def as_json():
    config = text_format.Parse(SHUFFLES + PARAMETER % ("TOKEN", f'"{MARK}"'), ModelConfig())
    whole = json_format.MessageToJson(config)
    wrong = [f'"{MARK}", "x"', f'["{MARK}"]', MARK, f'"a", "extra": "{MARK}"']
    return [
        whole,
        *(whole.replace(f'"{MARK}"', each) for each in wrong),
        f'{{"parameters": {{"T": "{MARK}"}}}}',
    ]


@pytest.mark.parametrize(
    "config",
    [*(SHUFFLES + PARAMETER % ("TOKEN", v) for v in VALUES), *(SHUFFLES + e for e in ELSEWHERE), *as_json()],
    ids=lambda config: config[-60:],
)
def test_no_form_shows_it_and_the_copy_keeps_it(tmp_path_factory, config):
    folder = tmp_path_factory.mktemp("case")
    graph = ensemble("IN", "OUT", "IN > source > s", "s > m > OUT")
    models = write_repository(folder / "models", source=decoupled_config(), m=config, e=graph)
    fixed = fix(models, folder / "out", triton="24.10")
    shown = [fixed.text(), fixed._repr_html_(), json.dumps(fixed.to_json())]
    for result in (check(models), check(models, triton="24.10", deployed=True)):
        shown += [result.text(notes=True), result._repr_html_(), annotations(result), preview_fix(result)]
        shown += [json.dumps(result.to_json()), json.dumps(sarif(result))]
    secret = "234_987" if "234_987" in config else MARK.lower()
    assert [text for text in shown if secret in text.lower()] == []
    assert secret in (fixed.out / "m/config.pbtxt").read_text().lower()


def test_the_page_shows_the_change_beside_a_withheld_value(tmp_path):
    graph = ensemble("IN", "OUT", "IN > source > s", "s > m > OUT")
    config = SHUFFLES + PARAMETER % ("TOKEN", f'"{MARK}"')
    result = check(write_repository(tmp_path / "models", source=decoupled_config(), m=config, e=graph))
    page = write_diagnosis(tmp_path / "page.html", result, diff=preview_fix(result)).read_text()
    assert "TOKEN" in page and "count: 1" in page and MARK not in page
