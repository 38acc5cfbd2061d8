"""Expectations: tolerances, the mismatch report, poison, --update and save."""

import numpy as np
import pytest
from jobs import copy, dispatch, holding
from PIL import Image
from safetensors.numpy import load_file, save_file

POISON_U32 = 0x7FFA7FFA


@pytest.mark.parametrize(
    ("dtype", "got", "want", "holds"),
    [
        ("f32", [1000.001], [1000], True),
        ("f32", [1000.002], [1000], False),
        ("f16", [1.001], [1], True),
        ("f16", [1.002], [1], False),
        ("bf16", [1.015], [1], True),
        ("bf16", [1.03], [1], False),
        ("f64", [1 + 1.9e-7], [1], True),
        ("f64", [1 + 2.1e-7], [1], False),
        ("f32", [9e-6], {"data": [0], "rtol": 0}, True),
        ("f32", [9e-6], {"data": [0], "atol": 0}, False),
        ("f32", [2], {"data": [1], "rtol": 0.6}, False),
        ("f32", [1], {"data": [2], "rtol": 0.6}, True),
        ("f32", [0.1], {"data": [0.1], "ulp": 0}, True),
        ("f16", [2052], {"data": [2048], "ulp": 2}, True),
        ("f16", [2054], {"data": [2048], "ulp": 2}, False),
        ("u64", [2**63 + 1], [2**63], False),
        ("i64", [-(2**63)], {"data": [2**63 - 1], "atol": 2}, False),
        ("i32", [5], {"data": [7], "atol": 2}, True),
        ("f32", ["inf", "-inf", "nan"], ["inf", "-inf", "nan"], True),
        ("f32", ["inf"], ["-inf"], False),
        ("f32", [1], {"data": ["inf"], "rtol": 1}, False),
        ("f32", ["inf"], {"data": [1], "atol": "inf"}, False),
        ("f32", ["nan"], {"data": [1], "atol": "inf"}, False),
        ("f32", [1], ["nan"], False),
        ("f32", ["nan"], {"min": "-inf"}, False),
        ("f32", [0.1], {"max": 0.1}, True),
        ("f16", [0], {"min": 1e-12}, False),
        ("u64", [2**63 + 1], {"max": 2**63}, False),
        ("bool", [True, False], [1, 0], True),
    ],
)
def test_tolerance(vkml, dtype, got, want, holds):
    vkml.run_job(holding(dtype, got, want), code=0 if holds else 1)


@pytest.mark.parametrize("wrong", [np.nan, np.inf, 0.5])
@pytest.mark.parametrize("side", ["x", "want"])
def test_one_wrong_value_among_millions_is_found(vkml, wrong, side):
    arrays = {name: np.full((1000, 2500), 2, np.float32) for name in ("x", "want")}
    arrays[side][900, 1234] = wrong
    for name, values in arrays.items():
        vkml.write(f"{name}.npy", values)
    job = {"buffers": {"x": {"file": "x.npy"}}, "steps": [], "expect": {"x": {"file": "want.npy"}}}
    text = vkml.run_job(job, code=1).text
    assert "1 of 2500000" in text and "x[900, 1234]" in text


def test_report_gives_the_first_and_the_worst(vkml):
    got = np.arange(20.0)
    got[[3, 4, 5, 6, 7, 8]] += 0.5
    got[17] += 100
    text = vkml.run_job(holding("f32", got.reshape(4, 5), np.arange(20)), code=1).text
    assert "7 of 20" in text
    assert "y[0, 3]: got 3.5, expected 3 (off by 0.5)" in text
    assert "y[1, 3]" not in text
    assert "worst: y[3, 2]: got 117, expected 17" in text


def test_report_names_fields_and_every_failing_buffer(vkml):
    item = {"position": [1, 2, 3], "id": 4, "weights": [5, 6]}
    job = copy([item, item], {"shape": 2}, 2, "Item")
    job["expect"] = {"y[1:]": [item | {"weights": [5, 7]}], "x": {"fill": item | {"id": 0}}}
    text = vkml.run_job(job, code=1).text
    assert "y[1].weights[1]: got 6, expected 7" in text and "x[0].id: got 4" in text


@pytest.mark.parametrize(
    "want", [{"fill": "nan"}, {"min": "-inf"}, {"buffer": "idle"}, {"file": "poison.npy"}]
)
def test_an_unwritten_float_matches_nothing(vkml, want):
    vkml.write("poison.npy", np.full(2048, POISON_U32, np.uint32).view(np.float32))
    unwritten = {"dtype": "f32", "shape": 2048}
    job = {"buffers": {"y": unwritten, "idle": unwritten}, "steps": [], "expect": {"y": want}}
    assert "2048 of 2048 values were never written" in vkml.run_job(job, code=1).text


@pytest.mark.parametrize("want", [{"fill": POISON_U32}, {"min": 0}])
@pytest.mark.parametrize("written", [2, 1])
def test_an_integer_equal_to_the_poison_is_settled(vkml, want, written):
    job = copy([POISON_U32] * 2, {"shape": 2}, written, "uint") | {"expect": {"y": want}}
    result = vkml.run_job(job, code=0 if written == 2 else 1)
    assert ("y[1]: never written" in result.text) == (written == 1)


def test_update_writes_bytes_that_equal_the_poison_but_not_unwritten_ones(vkml):
    values = np.arange(512).astype(np.uint8)[::-1]
    values[:4] = [0xFA, 0x7F, 0xF5, 0xFF]
    expect = {"expect": {"y": {"file": "y.npy"}}}
    vkml.run_job(copy(values, {"shape": 512}, 511, "uint8_t") | expect, "--update", code=1)
    assert not (vkml.dir / "y.npy").exists()
    vkml.run_job(copy(values, {"shape": 512}, 512, "uint8_t") | expect, "--update", code=0)
    assert np.array_equal(np.load(vkml.dir / "y.npy"), values)


def test_only_update_writes_references_and_only_after_a_whole_run(vkml):
    rows = [[1, 2, 3], [4, 5, 6]]
    golden = vkml.write("y.npy", np.zeros((2, 3)))
    job = copy(rows, {"shape": 2}, 2, "float3") | {"expect": {"y": {"file": "y.npy"}}}
    vkml.run_job(job, code=1)
    vkml.run_job(job | {"expect": job["expect"] | {"x": {"max": 0}}}, "--update", code=1)
    assert not np.load(golden).any()
    vkml.run_job(job, "--update", code=0)
    assert np.load(golden).tolist() == rows
    vkml.run_job(job, code=0)


def test_update_keeps_the_other_tensors_of_a_file(vkml):
    path = vkml.dir / "data.safetensors"
    save_file({"x": np.float32([1, 2]), "y": np.float32([0, 0])}, path)
    job = copy({"file": path.name, "tensor": "x"}, {"shape": 2}, 2)
    vkml.run_job(job | {"expect": {"y": {"file": path.name, "tensor": "y"}}}, "--update", code=0)
    assert {name: list(values) for name, values in load_file(path).items()} == {
        "x": [1, 2],
        "y": [1, 2],
    }


def test_cases_that_share_a_reference_must_agree_under_update(vkml):
    job = holding("f32", ["k"], {"file": "y.npy"}) | {"matrix": {"k": [1, 2]}}
    vkml.run_job(job, "--update", code=1)
    assert np.load(vkml.dir / "y.npy").tolist() == [1]


def test_save(vkml):
    job = holding("i16", [[1, 2], [3, 4], [5, 6]], {"min": 1})
    job["save"] = {
        "y": "out/y.npy",
        "y[0]": "y.bin",
        "y[:1]": {"file": "y.safetensors", "tensor": "head"},
        "y[1:]": {"file": "y.safetensors", "tensor": "tail", "shape": [4, 1]},
    }
    vkml.run_job(job, code=0)
    assert np.load(vkml.dir / "out/y.npy").tolist() == [[1, 2], [3, 4], [5, 6]]
    assert np.fromfile(vkml.dir / "y.bin", np.int16).tolist() == [1, 2]
    saved = {
        name: values.tolist() for name, values in load_file(vkml.dir / "y.safetensors").items()
    }
    assert saved == {"head": [[1, 2]], "tail": [[3], [4], [5], [6]]}


def test_two_cases_may_not_save_one_path(vkml):
    job = holding("f32", ["k"], {"min": 0}) | {"matrix": {"k": [1, 2]}, "save": {"y": "y.npy"}}
    assert "an earlier case saves" in vkml.run_job(job, code=2).text
    assert np.load(vkml.dir / "y.npy").tolist() == [1]


def test_a_raw_file_holds_structs_packed(vkml):
    record = np.dtype([("position", "3f4"), ("id", "i4"), ("weights", "2f2")])
    items = np.array([([1, 2, 3], -4, [5, 6]), ([7, 8, 9], 10, [11, 12])], record)
    vkml.write("x.bin", items.tobytes())
    job = copy({"file": "x.bin"}, {"shape": 2}, 2, "Item") | {"save": {"y": "y.bin"}}
    last = {"position": [7, 8, 9], "id": 10, "weights": [11, 12]}
    vkml.run_job(job | {"expect": {"y": {"file": "x.bin"}, "y[1]": [last]}}, code=0)
    assert (vkml.dir / "y.bin").read_bytes() == items.tobytes()


def test_images_are_saved_compared_and_their_difference_drawn(vkml):
    pixels = np.random.default_rng(1).integers(0, 256, (3, 5, 3), np.uint8)
    want = np.dstack([pixels[..., ::-1], np.full((3, 5), 255, np.uint8)])
    Image.fromarray(pixels).save(vkml.dir / "in.png")
    Image.fromarray(want).save(vkml.dir / "want.png")
    job = dispatch("paint", source={"file": "in.png"}, target={"shape": [3, 5, 4]})
    job |= {
        "groups": [5, 3],
        "expect": {"target": {"file": "want.png"}},
        "save": {"target": "out.png"},
    }
    vkml.run_job(job, code=0)
    assert np.array_equal(Image.open(vkml.dir / "out.png"), want)

    want[2, 1, 0] ^= 0x80
    Image.fromarray(want).save(vkml.dir / "want.png")
    assert "target[2, 1, 0]" in vkml.run_job(job, "--diff", "diffs", code=1).text
    (picture,) = (vkml.dir / "diffs").iterdir()
    assert np.argwhere(np.asarray(Image.open(picture)).any(axis=2)).tolist() == [[2, 1]]


@pytest.mark.parametrize("path", ["want.npy", "./want.npy", "link.npy"])
def test_a_save_never_replaces_a_reference(vkml, path):
    golden = vkml.write("want.npy", np.float32([5, 5]))
    (vkml.dir / "link.npy").symlink_to("want.npy")
    job = holding("f32", [1, 2], {"file": "want.npy"}) | {"save": {"y": path}}
    assert "only --update may write" in vkml.run_job(job, code=2).err
    assert np.load(golden).tolist() == [5, 5]


def test_update_holds_a_result_against_an_input_and_leaves_that_alone(vkml):
    original = vkml.write("x.npy", np.float32([5, 5]))
    job = {"buffers": {"x": {"file": "x.npy"}}, "expect": {"x": {"file": "./x.npy"}}}
    vkml.run_job(job | {"steps": [{"fill": {"x": 1}}]}, "--update", code=1)
    assert np.load(original).tolist() == [5, 5]


def test_tensors_are_merged_however_their_file_is_spelt(vkml):
    job = holding("i32", [1, 2], [1, 2])
    vkml.run_job(job | {"save": {"y": "t.safetensors", "y[1]": "./t.safetensors"}}, code=0)
    both = {name: {"file": "t.safetensors", "tensor": name} for name in ("y", "y[1]")}
    vkml.run_job(job | {"expect": both}, code=0)


@pytest.mark.parametrize("dtype", ["f16", "f32", "i32", "u64"])
def test_prints_and_saves_tell_of_values_that_nothing_wrote(vkml, dtype):
    job = {"buffers": {"y": {"dtype": dtype, "shape": 3}}, "save": {"y": "y.npy"}}
    result = vkml.run_job(job | {"steps": [{"fill": {"y[:2]": 7}}, {"print": "y"}]}, code=0)
    assert "y = [7, 7, unwritten]" in result.out
    assert "no step wrote, the first being number 3 of 3" in result.err
    assert "warning" not in vkml.run_job(job | {"steps": [{"fill": {"y": 7}}]}, code=0).err


def test_an_image_of_three_channels_stays_opaque_when_it_is_filled(vkml):
    buffers = {"source": {"dtype": "u8", "shape": [1, 1, 3]}, "target": {"shape": [1, 1, 4]}}
    steps = [{"fill": {"source": [1, 2, 3]}}, dispatch("paint")]
    vkml.run_job({"buffers": buffers, "steps": steps, "expect": {"target": [3, 2, 1, 255]}}, code=0)
