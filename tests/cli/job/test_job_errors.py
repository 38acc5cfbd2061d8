"""Wrong jobs are refused with their place and cause, and the schema agrees with the reader."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from jobs import KERNEL, add, copy, dispatch, holding

ROOT = Path(__file__).resolve().parents[3]
SCHEMA = json.loads((ROOT / "docs/job.schema.json").read_text())
ITEM = {"position": [1, 2, 3], "id": 4, "weights": [5, 6]}
DOUBLING = {f"p{i + 1}": f"${{p{i}}}" * 2 for i in range(60)}


def steps(*items, **keys):
    buffers = {"a": {"dtype": "f32", "shape": [4, 2], "fill": 0}, "total": [0]}
    return {"buffers": buffers, "steps": items} | keys


def buffer(**keys):
    return steps({"print": "b"}, buffers={"b": keys})


# Each is a job, the key path of its fault, and words of the message.
WRONG_FORMS = [
    ({"version": 2, "novelty": 1}, "version", "has version 2"),
    ({"kernal": KERNEL, "threads": 1}, "kernal", "did you mean 'kernel'"),
    (steps(kernel=KERNEL), "steps", "exclude each other"),
    ({"kernel": KERNEL}, "", "missing key 'threads' or 'groups'"),
    (add(1) | {"threads": 1}, "groups", "exclude each other"),
    (add(1) | {"groups": [1, 1, 1, 1]}, "groups", "one to three"),
    (steps(add(1) | {"if": False, "arsg": {}}), "steps[0].arsg", "did you mean 'args'"),
    (steps({"repeat": 2}), "steps[0]", "missing key 'steps'"),
    (steps({"until": "total", "steps": []}), "steps[0]", "missing key 'repeat'"),
    (steps({"print": "a", "colour": 1}), "steps[0].colour", "the keys here are print, every, if"),
    (steps({"fill": {}, "print": "a"}), "steps[0].print", "a step each"),
    (steps(matrix={"n": []}), "matrix.n", "at least one"),
    (steps(params={"n": {}}), "params.n", "not a"),
    (steps(expect={"a": {"atol": 1}}), "expect.a", "missing key 'data'"),
    (buffer(dtype="f32"), "buffers.b", "missing key 'shape'"),
    (buffer(shape=1, random={"uniform": [0]}), "buffers.b.random.uniform", "two numbers"),
    (steps(expect={"a": 0}), "expect.a", 'did you mean {"fill": 0}'),
    (steps(expect={"a": "total"}), "expect.a", 'did you mean {"buffer": "total"}'),
    (steps(buffers={"b": "b.npy"}), "buffers.b", 'did you mean {"file": "b.npy"}'),
    (steps(save={"a": {"tensor": "a"}}), "save.a", "missing key 'file'"),
]

WRONG_MEANINGS = [
    (steps(params={"a": 1}), "buffers.a", "both a buffer and a param"),
    (steps(expect={"a": {"fill": 0, "ulp": 1, "atol": 1}}), "expect.a.atol", "exclude each other"),
    (steps(expect={"a": {"fill": 0, "atol": -1}}), "expect.a.atol", "0 or more"),
    (steps(expect={"a": [1, 2]}), "expect.a", "has 2 values"),
    (steps(expect={"a": {"buffer": "a"}}), "expect.a", "cannot fail"),
    (steps(expect={"totl": [0]}), "expect.totl", "did you mean 'total'"),
    (steps(expect={"a": {"file": "none.npy"}}), "expect.a.file", "--update writes it"),
    (steps({"print": "a[2:5]"}), "steps[0].print", "not within the shape [4, 2]"),
    (steps({"print": "a[-5]"}), "steps[0].print", "-5 counts back from the end"),
    (steps({"print": "a[:-5]"}), "steps[0].print", "not within an axis of 4"),
    (steps({"print": "a[1:3, 1]"}), "steps[0].print", "contiguous"),
    (steps({"print": "a[1, 1, 0]"}), "steps[0].print", "more subscripts"),
    (steps({"assert": "rank(a) == 1"}), "steps[0].assert", '"rank(a) == 1" does not hold'),
    (steps(add("dim(a)")), "steps[0].args.amount", "dim takes 2 arguments, not 1"),
    (steps(add("T"), let={"T": "half"}), "let.T", "single quotes"),
    (steps(add("d[0]"), params={"d": "2,3"}), "steps[0].args.amount", "a list reads [2, 3]"),
    (steps({"print": "a[1 / 2:]"}), "steps[0].print", "whole numbers"),
    (steps({"print": "a", "every": 2}), "steps[0].every", "passes of a loop"),
    (steps({"copy": {"from": "a[:3]", "to": "a[1:]"}}), "steps[0].copy", "overlap"),
    (steps({"copy": {"from": "a[:1]", "to": "a[1:]"}}), "steps[0].copy", "sizes differ"),
    (steps(add(1), {"copy": {"from": "total", "to": "a[0][:1]"}}), "steps[1].copy", "moves bytes"),
    (steps({"repeat": -1, "steps": []}), "steps[0].repeat", "not -1"),
    (steps({"assert": "rank(a) == 1", "message": "rank ${rank(a)}"}), "steps[0].assert", "rank 2"),
    (steps(add("x"), params={"x": "${y}", "y": "${x}"}), "params.y", "depends on itself"),
    (steps(add("n"), params={"n": "2 * 3"}), "steps[0].args.amount", "the text '2 * 3'"),
    (steps(add("cuont"), params={"count": 1}), "steps[0].args.amount", "did you mean 'count'"),
    (steps(add("size(total)")), "buffers.total", "needs a 'dtype'"),
    (steps(add("device.subgroup_sise")), "steps[0].args.amount", "did you mean 'subgroup_size'"),
    (steps(add(1.5)), "steps[0].args.amount", "not a whole number"),
    (steps(add(1) | {"groups": "3 / 2"}), "steps[0].groups", "not 1.5"),
    (steps(dispatch("add", amuont=1)), "steps[0].args.amuont", "did you mean 'amount'"),
    (steps(dispatch("add")), "steps[0].args", "'amount' (int) has no argument"),
    (dispatch("keepCounter", counter=1, odd=[0]), "args.odd", "has a counter"),
    (steps(add(1, "a")), "steps[0].args.total", "is f32, but parameter 'total' holds int"),
    (dispatch("pointed", p=None, small=300, isNull=None), "args.small", "out of the range of u8"),
    (copy([[1, 2, 3], [4, 5]], None, 1, "float3"), "args.x[1]", "ragged"),
    (copy({"dtype": "f32", "shape": [3, 4]}, None, 1, "float3"), "args.x", "rows of float3"),
    (copy([ITEM | {"ID": 1}], None, 1, "Item"), "args.x[0].ID", "did you mean 'id'"),
    (copy([{"position": [1, 2, 3]}], None, 1, "Item"), "args.x[0]", "missing field 'id'"),
    (copy([ITEM | {"position": [1, 2]}], None, 1, "Item"), "args.x[0].position", "a list of 3"),
    (holding("f16", [70000], [0]), "buffers.y.data[0]", "out of the range of f16"),
    (buffer(dtype="flaot32", shape=1), "buffers.b.dtype", "did you mean 'float32'"),
    (buffer(shape=1), "buffers.b", "needs a 'dtype'"),
    (buffer(dtype="u8", shape=300, range=[0, 1]), "buffers.b.range", "256 is out of the range"),
    (buffer(dtype="u8", shape=3, data=[1, 2]), "buffers.b.shape", "contents have the shape [2]"),
    (buffer(dtype="u8", shape="size(b)"), "buffers.b", "depend on the buffer itself"),
    (buffer(dtype="f64", shape=2**39), "buffers.b", "over the limit"),
    (steps(matrix={name: list(range(10)) for name in "uvwxyz"}), "matrix", "100000 cases"),
    (
        steps(
            {"repeat": 2, "as": "i", "steps": [add(1, ["i"])]}, buffers={}, save={"total": "t.npy"}
        ),
        "save.total",
        "another buffer for each value",
    ),
    (steps(add(1, "total.npy")), "steps[0].args.total", '{"file": "total.npy"}'),
    (buffer(file="data\new.npy"), "buffers.b.file", "write / between folders"),
    (add(1) | {"kernel": "kernels\\add.slang"}, "kernel", "write / between folders"),
    (steps(save={"a": "~/a.npy"}), "save.a", "only a shell knows ~"),
    (steps(save={"a": "new/a.npy", "a[0]": "./new//a.npy"}), "save.a[0]", "to the same place"),
    (
        steps({"assert": "p60 == ''"}, params={"p0": "x"} | DOUBLING),
        "params.p17",
        "limit of 65536 bytes",
    ),
    (
        steps({"repeat": 10**9, "as": "i", "steps": [add(1, ["i"])]}),
        "steps[0].steps[0].args.total",
        "limit of 100000 buffers",
    ),
    (
        dispatch("paint", source=None, target={"dtype": "f32", "shape": [1, 1, 4]}),
        "args.target",
        'mark the parameter [format("rgba32f")]',
    ),
    (steps({"job": "job.json"}), "steps[0].job", "call itself"),
    (steps({"job": "vkml/sum.json", "args": {"xx": "a"}}), "steps[0].args.xx", "did you mean 'x'"),
    (
        steps(add(1, [0]), add(1, [0]), buffers={}, expect={"total": [1]}),
        "expect.total",
        "could be",
    ),
    (
        steps(
            copy("b", None, 1, "float3"),
            dispatch("pointed", p="b", small=0, isNull=None),
            buffers={"b": [[1, 2, 3]]},
        ),
        "steps[1].args.p",
        "stride of 12 bytes, but 'x'",
    ),
]


@pytest.mark.parametrize(("job", "key", "words"), WRONG_FORMS + WRONG_MEANINGS)
def test_refusal(vkml, job, key, words):
    text = vkml.run_job(job, code=2).text
    place = re.search(r"job\.json:(\d+):\d+: " + re.escape(key), text)
    assert place and words in text, text
    last_key = re.search(r"(\w+)$", key)
    if last_key:
        line = (vkml.dir / "job.json").read_text().splitlines()[int(place[1]) - 1]
        assert f'"{last_key[1]}"' in line


def test_a_buffer_too_large_for_the_device_is_not_made_on_the_host(vkml):
    job = buffer(dtype="u8", shape=2**39, random={"uniform": [0, 9]})
    assert "memory" in vkml.run_job(job, code=3, timeout=30).text


@pytest.mark.parametrize("job", [job for job, _, _ in WRONG_FORMS])
def test_the_schema_refuses_what_the_reader_does(job):
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(json.loads(json.dumps(job)))


def test_the_schema_has_the_readers_keys():
    def keys(node):
        if isinstance(node, list):
            return set().union(*map(keys, node))
        if isinstance(node, dict):
            return set(node.get("properties", ())) | keys(list(node.values()))
        return set()

    rules = "".join(path.read_text() for path in (ROOT / "runtime/job/syntax").glob("*.c"))
    assert keys(SCHEMA) == set(
        re.findall(r'\{[\s\\]*"([\w$]+)", (?:\.kinds|VKML_(?!EXPR|OP)|1 <<)', rules)
    )


def test_the_schema_takes_the_projects_jobs():
    paths = [path for folder in ("testdata", "kernels") for path in (ROOT / folder).rglob("*.json")]
    assert paths
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for path in paths:
        text = re.sub(
            r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/',
            lambda match: match[1] or "",
            path.read_text(),
        )
        jsonschema.Draft202012Validator(SCHEMA).validate(json.loads(text))
