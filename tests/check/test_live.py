"""Real Triton is the oracle, for what ``check`` predicts and for what ``fix`` writes."""

import re

import pytest

from check.builders import decoupled_config, ensemble, step_config, write_repository
from check.generator import STRING
from check.load_oracle import COMPILER, compare_loads
from check.oracle import DEADLOCK, KEEP_RUNNING, Caller, run_oracle
from triton_casebook import Models, reproduce, start_triton
from triton_casebook.ensembles import check, fix
from triton_casebook.explain import explain
from triton_casebook.load import Calls
from triton_casebook.load.cores import has_two_free_cores
from triton_casebook.servers import Model

pytestmark = pytest.mark.live


def option(name, value):
    return f'parameters {{ key: "{name}" value {{ string_value: "{value}" }} }}'


def with_fixed(folder, *names):
    """A repository's models, and beside each of ``names`` its fixed form, as ``<name>_fixed``."""
    after = Models.read(fix(folder, folder.with_name("fixed")).out)
    quoted = re.compile(f'"({"|".join(names)})"')
    renamed = {f"{n}_fixed": Model(quoted.sub(r'"\1_fixed"', after[n].text), after[n].files) for n in names}
    return after | Models.read(folder) | renamed


def test_random_ensembles_agree_with_triton():
    outcome = run_oracle(range(36))
    assert outcome.disagreements == []
    assert (
        min(outcome.counts[what] for what in ("refused", "rewired", "broken subsets", "fixed subsets")) >= 5
    )


@pytest.fixture(scope="module")
def mutants():
    if not COMPILER:
        pytest.skip("the stand-in backend needs a C compiler")
    return compare_loads(range(200), python_share=0.08)


def test_mutant_models_load_exactly_when_check_says(mutants):
    assert mutants.disagreements == []
    assert min(mutants.counts["agree: loads"], mutants.counts["agree: refused"]) >= 50
    assert mutants.counts["on the real Python backend"] >= 10


def test_explain_finds_the_cause_in_every_refusal(mutants):
    for _, text, _ in mutants.refusals:
        codes = {diagnosis["code"] for diagnosis in explain(text).to_json()["diagnoses"]}
        assert codes - {"failed-to-poll"} or text.startswith("(hangs or crashes)"), text


def test_the_race_appears_where_check_says_and_not_after_fix(tmp_path):
    if not has_two_free_cores():
        pytest.skip("the race needs two free cores")
    fork, form = ("IN > left > A", "IN > right > B"), {"form": STRING, "batch": 8}
    graphs = {
        "exposed": ensemble("IN", "A B OUT", *fork, "A B > m > OUT", **form),
        "held": ensemble("IN", "OUT", *fork, "A B > m > j", "A B j > m > OUT", **form),
        "siblings": ensemble("IN", "ONE TWO", *fork, "A B > m > ONE", "A B > m > TWO", **form),
    }
    branch = step_config(more=f"instance_group {{ kind: KIND_CPU }} {option('tick', 0.002)}", **form)
    folder = write_repository(tmp_path / "models", left=branch, right=branch, m=step_config(**form), **graphs)
    racy = [finding.model for finding in check(folder).findings if finding.code == "join-race"]
    assert racy == ["exposed", "held"]
    with start_triton(with_fixed(folder, *racy), "2.33") as server, server.channel() as channel:
        caller = Caller(server, channel)

        def outcomes(name, total):
            with Calls(server, total) as calls:
                calls.drive(caller.request(name), total)  # it stops at the first error
            return {"fault" if DEADLOCK in text else text or "ok" for text in calls.history()["detail"]}

        for name in racy:
            assert outcomes(name, 10_000) - {"ok"} == {"fault"}
            assert outcomes(f"{name}_fixed", 300) == {"ok"}
            answers = (caller.ask(caller.request(name)) for _ in range(30))
            assert caller.ask(caller.request(f"{name}_fixed")) == next(
                a for a in answers if isinstance(a, list)
            )
        assert outcomes("siblings", 300) == {"ok"}


def test_fix_keeps_a_stream_in_order_and_its_subsets_whole(tmp_path):
    folder = write_repository(
        tmp_path / "models",
        source=decoupled_config(),
        slow=step_config(more=f"instance_group {{ kind: KIND_CPU count: 2 }} {option('jitter', 0.01)}"),
        chat=ensemble("IN", "RAW OUT", "IN > source > RAW", "RAW > slow > OUT"),
    )
    models = with_fixed(folder, "slow", "chat")
    with start_triton(models) as server, server.channel() as channel:
        caller = Caller(server, channel)
        sent = [response["x"] for response in caller.ask(caller.request("source", ["x"], omit="bc"))]
        ordered, is_in_order = caller.ask(caller.request("chat_fixed")), []
        assert [response["RAW"] for response in ordered] == sent
        outs = [response["OUT"] for response in ordered]
        for _ in range(20):  # on a busy machine, one in five stays in order by chance
            assert caller.ask(caller.request("chat_fixed")) == ordered
            shuffled = caller.ask(caller.request("chat"))
            assert sorted(r["RAW"] for r in shuffled) == sorted(sent)
            assert sorted(r["OUT"] for r in shuffled) == sorted(outs)
            is_in_order.append([r["OUT"] for r in shuffled] == outs)
        assert not all(is_in_order)
        assert caller.ask(caller.request("chat", ["OUT"])) == DEADLOCK
        assert caller.ask(caller.request("chat_fixed", ["OUT"])) == [{"OUT": out} for out in outs]


def test_triton_refuses_the_settings_and_encodings_that_check_reports(tmp_path):
    settings = [
        "dynamic_batching { preferred_batch_size: 9 }",
        "dynamic_batching { priority_levels: 2 }",
        "dynamic_batching { priority_levels: 2 default_priority_level: 1 preserve_ordering: true }",
        "sequence_batching { oldest { preferred_batch_size: 9 } }",
        "model_transaction_policy { decoupled: true } response_cache { enable: true }",
        "instance_group { kind: KIND_CPU gpus: 0 }",
        'batch_input { target_name: "n" data_type: TYPE_INT32 source_input: "absent" }',
        'batch_input { target_name: "n" data_type: TYPE_INT64 source_input: "a" }',
        'batch_output { target_name: "absent" source_input: "a" }',
        'input { name: "d" data_type: TYPE_FP32 dims: [4] format: FORMAT_NCHW }',
    ]
    bad = {f"bad{index}": step_config(batch=8) + setting for index, setting in enumerate(settings)}
    good = "# note\n" + str(ensemble("IN", "OUT", "IN > m > OUT"))
    bad |= {"marked": good.encode("utf-8-sig"), "wide": good.encode("utf-16"), "cr": good.replace("\n", "\r")}
    loading = {
        "m": step_config(),
        "crlf": good.replace("\n", "\r\n"),
        "latin": b"# caf\xe9\n" + good.encode(),
    }
    folder = write_repository(tmp_path, **bad, **loading)
    assert {finding.model for finding in check(folder).findings} == set(bad)
    with start_triton(Models(), args=[*KEEP_RUNNING, f"--model-repository={folder}"]) as server:
        assert {entry.name for entry in server.call("RepositoryIndex", ready=True).models} == set(loading)


def test_the_case_reproduces():
    run = reproduce("output-subset")
    assert run.verdict == "reproduced"
    assert [(trial.role, trial.faults) for trial in run.trials] == [
        ("control", 0),
        ("fault", 40),
        ("fix", 0),
        ("fix", 0),
    ]
