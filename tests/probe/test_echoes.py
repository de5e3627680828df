"""The reader's values, where an error's text quotes them."""

import numpy as np
import pytest
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.probe.echoes import Echoes

ENTRY = {
    "TEXT": np.array(["the model failed Wanda Quillfeather, née Żak".encode(), b"\x89PNG\xff"], object),
    "IDS": np.int64([101, 7, 42, 90210]),
    "X": np.float32([3.14159274, 0.25]),
}


def without(text):
    echoes = Echoes()
    echoes.learn([ENTRY], [ModelConfig(name="wanda_model")])
    return echoes.without(text)


@pytest.mark.parametrize(
    ("echo", "left"),
    [
        (ENTRY["TEXT"][0].decode(), ""),
        (ENTRY["TEXT"][0].decode().upper(), ""),
        (repr(ENTRY["TEXT"][0][:24]), ""),
        (repr(ENTRY["TEXT"][1]), ""),
        ("'Quillfea'", "''"),
        ("Żak", ""),
        ("90210", ""),
        ("3.1416", ""),
        (str(ENTRY["IDS"]), "[  ]"),
        (str(ENTRY["IDS"].tolist()), "[]"),
        (str((7, 42)), "()"),
        ("int(90210)", "int()"),
        (str(ENTRY["X"] * 3), "[]"),
    ],
)
def test_an_echo_is_withheld(echo, left):
    cleaned = without(f"ValueError: {echo} !").removeprefix("ValueError: ").removesuffix(" !")
    assert cleaned.replace("<value>", "").replace(" ", "") == left.replace(" ", "")


def test_tritons_own_words_stay():
    text = "Failed to process the request(s) for model 'wanda_model': expected 2 inputs, at model.py(17)"
    assert without(text) == text
