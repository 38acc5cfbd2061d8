"""Asks SmolLM2-135M-Instruct a question, and prints its answer as it comes."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
START, END = "<|im_start|>", "<|im_end|>"
CONTEXT = 8192  # the most tokens that the model was trained on


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on the hub")
    parser.add_argument("--system", default=SYSTEM, help="the system's message")
    parser.add_argument("--limit", type=int, default=256, help="the most tokens in the answer")
    args = parser.parse_args()

    folder = Path(args.model)
    if not folder.is_dir():
        files = ["model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(args.model, allow_patterns=files))
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    chat = (
        f"{START}system\n{args.system}{END}\n{START}user\n{args.question}{END}\n{START}assistant\n"
    )
    prompt = tokenizer.encode(chat).ids
    if not 0 < args.limit <= CONTEXT - len(prompt):
        parser.error(f"the prompt has {len(prompt)} of {CONTEXT} tokens; --limit must fit the rest")

    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, np.array(prompt, np.int32))
        weights = folder.absolute() / "model.safetensors"
        command = [
            os.environ.get("VKML_BIN", "vkml"),
            "run",
            str(Path(__file__).with_name("generate.json")),
        ]
        command += [f"-pweights={weights}", f"-pprompt_file={file.name}", f"-plimit={args.limit}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            stream, ended = tokenizer.decode_stream(skip_special_tokens=True), False
            for line in run.stdout or []:
                if (token := re.search(r"token = \[?(\d+)", line)) and not ended:
                    ended = int(token[1]) == tokenizer.token_to_id(END)
                    print(stream.step(int(token[1])) or "", end="", flush=True)
    print()
    return run.returncode


if __name__ == "__main__":
    sys.exit(main())
