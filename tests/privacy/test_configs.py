"""A config is shared by an allow-list: a marker in any free-text place is gone, and the rest still works."""

import difflib
import json
import re
from pathlib import Path

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook import bundled
from triton_casebook.ensembles import check
from triton_casebook.privacy import allowed, hide_config_secrets, scrub, shareable_config, shareable_diff

CORPUS = bundled.ROOT.parent / "shared" / "corpus"
CONFIG = """name: "ranker"  # MARKa1
backend: "python"
max_batch_size: 4
input [ { name: "PROMPT" data_type: TYPE_STRING dims: [ 1, -1 ] } ]
parameters { key: "OPENAI_KEY" value { string_value: "MARKb2" } }
parameters: [ { value: < string_value: 'MARKc3' "MARKd4" >, key: 'anything' } ]
parameters { key: "engine_args" value { string_value: "{\\"a\\": \\"MARKe5\\", \\"name\\": \\"MARKf6\\"}" } }
parameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "no" } }
parameters { value { string_value: "$$TRITON_MODEL_DIRECTORY/env.tar.gz" } key: "EXECUTION_ENV_PATH" }
parameters { key: "TRITON_BATCH_STRATEGY_PATH" value { string_value: "/srv/MARKg7/batch.so" } }
metric_tags { key: "name" value: "MARKh8" }
model_repository_agents { agents { name: "decrypt" parameters { key: "key" value: "MARKi9" } } }
optimization { execution_accelerators { gpu_execution_accelerator {
  name: "tensorrt" parameters { key: "count" value: "MARKj1" } } } }
model_warmup { name: "MARKk2" inputs { key: "PROMPT" value { dims: 1 input_data_file: "MARKl3" } } }
model_operations { op_library_filename: [ "MARKm4", "MARKn5" ] }
ensemble_scheduling { step { model_name: "first" input_map { key: "IN" value: "PROMPT" } } }
"""
PARSED = text_format.Parse(CONFIG, ModelConfig())
SPELLINGS = {
    "as written": (CONFIG, text_format.Parse),
    "CRLF": (CONFIG.replace("\n", "\r\n"), text_format.Parse),
    "printed": (text_format.MessageToString(PARSED), text_format.Parse),
    "one line": (
        text_format.MessageToString(PARSED, as_one_line=True, pointy_brackets=True),
        text_format.Parse,
    ),
    "JSON": (json_format.MessageToJson(PARSED, preserving_proto_field_name=True), json_format.Parse),
    "camel JSON": (json_format.MessageToJson(PARSED, indent=None), json_format.Parse),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_only_the_structure_and_the_known_settings_are_shared(spelling):
    text, parse = SPELLINGS[spelling]
    shared = shareable_config(text)
    assert "MARK" not in shared and shared.count("\n") == text.count("\n")
    config = parse(shared, ModelConfig())
    for name in ("name", "backend", "max_batch_size", "input", "ensemble_scheduling"):
        assert getattr(config, name) == getattr(PARSED, name)
    assert {key: value.string_value for key, value in config.parameters.items()} == {
        **dict.fromkeys(("OPENAI_KEY", "anything", "engine_args"), "<secret>"),
        "FORCE_CPU_ONLY_INPUT_TENSORS": "no",
        "EXECUTION_ENV_PATH": "$$TRITON_MODEL_DIRECTORY/env.tar.gz",
        "TRITON_BATCH_STRATEGY_PATH": ".../batch.so",
    }
    assert shareable_config(shared) == shared


def test_the_allow_list_names_only_fields_of_the_schema():
    def names(message):
        for field in message.fields:
            yield field.name
            yield from names(field.message_type) if field.message_type else ()

    listed = allowed.NAMES | allowed.MAPS_OF_NAMES | allowed.MAPS_OF_FREE_TEXT | allowed.LABELLED_FREELY
    assert listed <= set(names(ModelConfig.DESCRIPTOR))


@pytest.mark.parametrize(
    "line",
    [
        "string_value: MARK }",
        "value { string_value: redis://:MARK@cache:6379/0 } }",
        "value { string_value: two MARK words } }",
        'value { string_value: "{"api_key": "MARK", "b": {"c": 1}, "name": "MARK"}" } }',
        'value { string_value: "first\n  user: MARK\nname: "MARK"\nMARK==\n" } }',
        "value { string_value: “MARK” } }",
        'value { string_value: "${TOKEN:-MARK}" } }',
        'value { string_value: "$MARK" } }',
        'value { string_value: {{ token | default("MARK") }} } }',
        'value { string_value: "${HOME}/MARK" } }',
        'value { stringvalue: "MARK" } }',
        'value: "MARK" }',
        'value { string_value = "MARK" } }',
        'value { string_value: "MARK',
        'key: "EXECUTION_ENV_PATH" value { string_value: "MARK" } }',
        '} {% set token = "MARK" %}',
        "} TOKEN=MARK",
        "} hf_token: MARK",
        "} MARK",
        '} sequence_batching { state { initial_state { name: "MARKo6" data_file: "MARKp7" } } }',
        '} auth { name: "MARK" }',
        "} // MARK",
        "} # triton-casebook: ignore join-race -- MARK",
    ],
)
def test_a_text_that_does_not_parse_gives_nothing_away(line):
    for text in (f'name: "m"\nparameters {{ key: "k" {line}\n', line.replace('name: "MARK"', "")):
        if "EXECUTION_ENV_PATH" not in text or 'key: "k"' in text:
            shared = shareable_config(text)
            assert "MARK" not in shared and shared.count("\n") == text.count("\n")


@given(st.data())
def test_no_slip_of_one_character_uncovers_a_parameter(data):
    text = "\n".join(line for line in CONFIG.splitlines() if "string_value" in line and "/srv" not in line)
    place = data.draw(st.sampled_from([m.start() for m in re.finditer(r"[^\w]", text)]))
    slip = data.draw(st.sampled_from(["", "\n", '"', "}", "{", "#", ","]))
    assert "MARK" not in shareable_config(text[:place] + slip + text[place + 1 :])


@given(st.text("ab_#\"'\\{}[]<>:,$% \n\r"))
def test_any_text_keeps_its_lines(text):
    assert shareable_config(text + "\n").count("\n") == text.count("\n") + 1


def test_a_template_stays_one():
    template = (
        "max_batch_size: ${BATCH:-8}\ninput { data_type: TYPE_#DTYPE dims: [-1, #size] }\n${MORE}\n"
        'parameters { key: "dir" value { string_value: "${tokenizer_dir}" } }\n'
        "# triton-casebook: ignore join-race, template\n"
    )
    assert shareable_config(template) == template


def test_a_parameter_that_names_a_model_stays():
    text = 'parameters { key: "next" value { string_value: "ranker_v2" } }'
    assert shareable_config(text, models=["ranker_v2"]) == text


def test_a_diff_keeps_its_change():
    after = CONFIG.replace("max_batch_size: 4", "max_batch_size: 8").replace('"IN"', '"INPUT"')
    lines = difflib.unified_diff(CONFIG.splitlines(True), after.splitlines(True), "a/m", "b/m")
    shared = shareable_diff("".join(lines) * 2)
    assert "MARK" not in shared and shared.count("--- a/m\n+++ b/m\n@@") == 2
    assert "\n-max_batch_size: 4\n+max_batch_size: 8\n" in shared
    assert 'input_map { key: "INPUT" value: "PROMPT" }' in shared


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("escape", [str, json.dumps, repr, lambda text: json.dumps(json.dumps(text))])
def test_a_config_that_a_log_prints_is_withheld_unseen(spelling, escape):
    lines = SPELLINGS[spelling][0].replace("MARKb2", "sunshine")
    shared = scrub(f"I0102 model.cc:1] {escape(lines)}")
    assert "sunshine" not in shared or spelling in ("as written", "CRLF", "one line")
    assert not re.search("MARK[efhij]", shared) and "ranker" in shared and "env.tar.gz" in shared


def test_echoes_are_hidden_and_ordinary_text_is_not():
    values = {
        **{
            "a": "true",
            "b": "1",
            "c": "model",
            "d": "4194304",
            "e": "float16",
            "f": "PROMPT_IDS",
            "g": "/dev/shm",
        },
        **{"DB_PASS": "sunshine", "url": "redis://:Zq9aa11Zq9@cache", "args": r"{\"api_key\": \"plain\"}"},
    }
    config = "".join(
        f'parameters {{ key: "{k}" value {{ string_value: "{v}" }} }}' for k, v in values.items()
    )
    hide_config_secrets(config + 'input { name: "PROMPT_IDS" }')
    ordinary = "true: 1 model sent PROMPT_IDS as float16 to /dev/shm, over 4194304"
    assert scrub(ordinary) == ordinary
    assert scrub("refused sunshine, Zq9aa11Zq9 and plain") == "refused <secret>, <secret> and <secret>"


@pytest.mark.parametrize(
    "root", [bundled.ROOT / "data", Path(__file__).parents[1], CORPUS], ids=lambda p: p.name
)
def test_check_finds_the_same(root, tmp_path):
    files = [file for file in sorted(root.rglob("*.pbtxt*")) if file.is_file()]
    if not files:
        pytest.skip("the corpus is absent")
    for file in files:
        text = file.read_bytes().decode(errors="surrogateescape")
        for side, written in (("as-is", text), ("shared", shareable_config(text))):
            copy = tmp_path / side / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(written.encode(errors="surrogateescape"))
    before, after = (
        sorted((f.model, f.code, f.severity, f.line or 0) for f in check(tmp_path / side).findings)
        for side in ("as-is", "shared")
    )
    assert before and before == after
