"""Embeds texts with all-MiniLM-L6-v2, and prints how alike each is to the first."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 256  # of a text, as in sentence-transformers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="+")
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on the hub")
    parser.add_argument("--dtype", default="f16", choices=["f16", "bf16", "f32"])
    parser.add_argument("--save", type=Path, help="a .npy file for the embeddings")
    args = parser.parse_args()

    folder = Path(args.model)
    if not folder.is_dir():
        files = ["model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(args.model, allow_patterns=files))
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    padding, truncation = Padding(pad_to_multiple_of=8), Truncation(max_length=MOST_TOKENS)
    texts = tokenizer.encode_batch(args.texts, padding=padding, truncation=truncation)
    shape = [len(texts), len(texts[0])]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        job = {
            "buffers": {
                "ids": {"dtype": "i32", "shape": shape, "data": [text.ids for text in texts]},
                "mask": {"dtype": "i32", "shape": shape, "data": [t.attention_mask for t in texts]},
                "embeddings": {"dtype": "f32", "shape": [len(texts), 384]},
            },
            "job": str(Path(__file__).absolute().with_name("embed.json")),
            "params": {
                "weights": str(folder.absolute() / "model.safetensors"),
                "dtype": args.dtype,
            },
            "args": {name: name for name in ("ids", "mask", "embeddings")},
            "save": {"embeddings": "embeddings.npy"},
        }
        (scratch / "job.json").write_text(json.dumps(job))
        vkml = os.environ.get("VKML_BIN", "vkml")
        if code := subprocess.call([vkml, "run", "--quiet", scratch / "job.json"]):
            return code
        embeddings = np.load(scratch / "embeddings.npy")

    for text, similarity in zip(args.texts, embeddings @ embeddings[0], strict=True):
        print(f"{similarity:6.3f}  {text}")
    if args.save:
        np.save(args.save, embeddings)
    return 0


if __name__ == "__main__":
    sys.exit(main())
