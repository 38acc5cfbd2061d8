"""The two example models, with the hub's weights, against NumPy. `make test-models` runs these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("VKML_BIN", ROOT / "build/vkml")).absolute()
FILES = ["model.safetensors", "tokenizer.json"]

TEXTS = [
    "The cat sits on the mat.",
    "A kitten is resting on a rug, by the open door.",
    "Ünïcode 税",
]
SYSTEM, QUESTION = "Be brief.", "What is the capital of France?"
CHAT = (
    f"<|im_start|>system\n{SYSTEM}<|im_end|>\n<|im_start|>user\n{QUESTION}<|im_end|>\n"
    "<|im_start|>assistant\n"
)
END_TOKEN = 2


def run(*command):
    done = subprocess.run(
        [*map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | {"VKML_BIN": str(PROGRAM)},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Model:
    def __init__(self, name):
        self.folder = Path(snapshot_download(name, allow_patterns=FILES))
        self.weights = reference.load(self.folder / "model.safetensors")
        tokenizer = Tokenizer.from_file(self.folder / "tokenizer.json")
        tokenizer.padding = None
        self.tokenizer = tokenizer.compile()


@pytest.fixture(scope="module")
def minilm():
    return Model("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="module")
def smollm2():
    return Model("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.mark.parametrize(("dtype", "tolerance"), [("f32", 2e-6), ("f16", 1e-3)])
def test_minilm_embeds_texts_of_unequal_length(minilm, tmp_path, dtype, tolerance):
    want = np.array(
        [reference.minilm(minilm.weights, minilm.tokenizer.encode(t).ids) for t in TEXTS]
    )
    file = tmp_path / "embeddings.npy"
    out = run(
        sys.executable, ROOT / "examples/minilm/embed.py", "--dtype", dtype, "--save", file, *TEXTS
    )
    np.testing.assert_allclose(np.load(file), want, rtol=0, atol=tolerance)
    shown = [float(line.split()[0]) for line in out.splitlines()]
    np.testing.assert_allclose(shown, want @ want[0], atol=2e-3)


def test_smollm2_gives_the_logits_of_a_prompt_and_of_the_tokens_after_it(smollm2, tmp_path):
    ids, later = smollm2.tokenizer.encode("The capital of France is a city").ids, 2
    np.save(tmp_path / "want.npy", reference.smollm2(smollm2.weights, ids)[-later - 1 :])
    parts = [f"ids[:{len(ids) - later}]", *(f"ids[{i}:{i + 1}]" for i in range(len(ids))[-later:])]
    cache = {"dtype": "f32", "shape": [30, len(ids), 192]}
    state = {name: name for name in ("keys", "values", "length", "token", "done")}
    job = {
        "buffers": {
            "ids": {"dtype": "i32", "data": ids},
            "keys": cache,
            "values": cache,
            "length": {"dtype": "i32", "data": [len(ids) - later]},
            "token": {"dtype": "i32", "shape": 1},
            "done": {"dtype": "i32", "data": [0]},
            "logits": {"dtype": "f32", "shape": [len(parts), 49152]},
        },
        "steps": [
            {
                "job": str(ROOT / "examples/smollm2/predict.json"),
                "params": {"weights": str(smollm2.folder / "model.safetensors")},
                "args": state | {"ids": part, "logits": f"logits[{i}]"},
            }
            for i, part in enumerate(parts)
        ],
        "expect": {"logits": {"file": "want.npy", "rtol": 0, "atol": 1e-3}},
    }
    (tmp_path / "job.json").write_text(json.dumps(job))
    run(PROGRAM, "run", tmp_path / "job.json")


def test_smollm2_answers_greedily_until_its_end_token(smollm2):
    chat = ROOT / "examples/smollm2/chat.py"
    answer = run(sys.executable, chat, "--model", smollm2.folder, "--system", SYSTEM, QUESTION)
    prompt = smollm2.tokenizer.encode(CHAT).ids
    tokens = smollm2.tokenizer.encode(answer.removesuffix("\n")).ids
    greedy = reference.smollm2(smollm2.weights, prompt + tokens).argmax(-1)[len(prompt) - 1 :]
    assert list(greedy) == [*tokens, END_TOKEN]
    assert "Paris" in answer
