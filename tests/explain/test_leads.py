"""A fault in plain words gets leads, and other text gets none."""

import subprocess
import sys
from pathlib import Path

import pytest

from triton_casebook.cases import CASE_NAMES
from triton_casebook.checking.registry import rules_in
from triton_casebook.explain import explain
from triton_casebook.explain.catalogue import declared

SYMPTOMS = declared("symptoms")["symptom"]


def test_a_hang_gets_leads_and_no_diagnosis():
    result = explain("requests hang but the server says it is ready")
    assert (result.diagnoses, result.conclusion.tone, result.conclusion.exit_status) == ([], "unsure", 1)
    first = result.to_json()["leads"][0]
    assert "triton-casebook stacks" in first["test"] and first["cause"] and first["cure"]
    assert f'href="{first["notebook"]}.ipynb"' in result._repr_html_()


@pytest.mark.parametrize(
    "text",
    [
        "The kettle is empty",
        "my postgres query hangs forever and the server uses all memory",
        "the pages of my essay are printed in the wrong order",
        "my laptop is slow after the update",
        "my triton.jit kernel gives wrong results",
        "Triton is the largest moon of Neptune",
        "what a lovely model railway",
        "how do I request a refund for my order",
        "my memory is getting worse with age",
        "",
    ],
)
def test_other_text_gets_none(text):
    assert explain(text).leads == []


def test_a_lead_is_for_the_readers_release():
    text = "ensemble requests hang when a step's queue is full"
    assert explain(text, triton="24.10").leads[0].code == "queue-full-hang"
    assert "queue-full-hang" not in [lead.code for lead in explain(text, triton="26.06").leads]


def test_a_finding_of_check_is_a_lead():
    leads = explain("my packed environment's bin/activate is no longer run by Triton").leads
    assert "environment-activation" in [lead.code for lead in leads]


def test_every_case_has_a_symptom_and_every_symptom_a_source():
    assert set(CASE_NAMES) <= {each.get("case") for each in SYMPTOMS}
    assert {code for each in SYMPTOMS for code in each.get("rules", ())} <= set(rules_in())
    for each in SYMPTOMS:
        assert each["source"].startswith("https://") or (Path(__file__).parents[2] / each["source"]).is_file()


def test_a_recognised_message_loads_no_search():
    program = (
        "import sys, triton_casebook.explain as e; e.explain('Deadline Exceeded'); print('bm25s' in "
        "sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
