"""Data files as people save them, held against NumPy, safetensors and Pillow."""

import json
import os
import statistics
import struct
import zipfile
import zlib

import numpy as np
import pytest
import random_reference
from PIL import Image
from safetensors import deserialize, safe_open
from safetensors.numpy import load_file, save_file

KERNEL = """
    [numthreads(64, 1, 1)]
    void copy(uint i: SV_DispatchThreadID, uniform uint8_t* x, uniform uint8_t* y, uniform uint n)
    {
        if (i < n)
            y[i] = x[i];
    }
"""

DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
RNG = np.random.default_rng(1)


@pytest.fixture
def vkml(module_vkml):
    module_vkml.write("copy.slang", KERNEL)
    return module_vkml


def copy_job(pairs, **keys):
    """Copies each source buffer, byte by byte, to a buffer like the array that goes with it."""
    buffers, steps = {}, []
    for i, (source, like) in enumerate(pairs):
        buffers[f"x{i}"] = source | {"reinterpret": True}
        buffers[f"y{i}"] = {"dtype": like.dtype.name, "shape": like.shape, "reinterpret": True}
        args = {"x": f"x{i}", "y": f"y{i}", "n": like.nbytes}
        steps.append({"kernel": "copy.slang", "threads": like.nbytes, "args": args})
    return {"buffers": buffers, "steps": steps} | keys


def check_loads(vkml, pairs):
    save = {f"{name}{i}": f"out/{name}{i}.npy" for i in range(len(pairs)) for name in "xy"}
    vkml.run_job(copy_job(pairs, save=save), code=0)
    for i, (source, want) in enumerate(pairs):
        for name in "xy":
            got = np.load(vkml.dir / f"out/{name}{i}.npy")
            np.testing.assert_array_equal(got, want, strict=True, err_msg=str(source))


def refusal(vkml, source):
    return vkml.run_job(copy_job([(source, np.zeros(4, "u1"))]), code=2).err


def sample(dtype, shape=(2, 3, 4)):
    if np.dtype(dtype).kind == "f":
        return RNG.normal(size=shape).astype(dtype)
    return RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def test_npy_in_every_version_order_and_byte_order(vkml):
    pairs = []
    for i, dtype in enumerate(DTYPES):
        for j, (order, byte_order) in enumerate([("C", "<"), ("F", "<"), ("C", ">"), ("F", ">")]):
            want, name = sample(dtype), f"dönnées {i} {j}.NPY"
            with (vkml.dir / name).open("wb") as file:
                stored = want.astype(byte_order + dtype, order=order)
                np.lib.format.write_array(file, stored, version=(1 + (i + j) % 3, 0))
            pairs.append(({"file": name}, want))
    check_loads(vkml, pairs)


def test_npy_of_unusual_shapes_and_bool(vkml):
    arrays = [np.array(2.5), np.zeros((0, 3), "f4"), np.asfortranarray(sample("u1", (700, 900)))]
    pairs = [({"file": vkml.write(f"{i}.npy", a).name}, a) for i, a in enumerate(arrays)]
    flags = np.array([True, False, True])
    pairs.append(
        ({"file": vkml.write("flags.npy", flags).name, "dtype": "u32"}, flags.astype("u4"))
    )
    check_loads(vkml, pairs)


def test_a_dtype_converts_as_numpy_does(vkml):
    reals = np.ldexp(RNG.uniform(-1, 1, 5000), RNG.integers(-30, 16, 5000))
    longs = sample("i8", 500)
    vkml.write("reals.npy", reals)
    vkml.write("longs.npy", longs)
    vkml.write("whole.npy", np.array([12.0, 255.0]))
    vkml.write("raw.BIN", longs.tobytes())
    check_loads(
        vkml,
        [
            ({"file": "reals.npy", "dtype": "Half"}, reals.astype("f2")),
            ({"file": "reals.npy", "dtype": "FLOAT32"}, reals.astype("f4")),
            ({"file": "longs.npy", "dtype": "f32"}, longs.astype("f4")),
            ({"file": "whole.npy", "dtype": "u8"}, np.array([12, 255], "u1")),
            ({"file": "raw.BIN", "dtype": "i64"}, longs),
        ],
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([1, "a", None], object), "Python objects"),
        (np.zeros(2, [("a", "f4"), ("b", "i4")]), "structured"),
        (np.zeros(2, "c8"), "complex"),
        (np.array(["text"]), "strings"),
        (np.zeros((1,) * 9), "more than 8 axes"),
        (np.array([[0, 1], [1.5, 2]]), "1.5 at [1, 0] is not an integer"),
        (np.array([0, 300]), "300 at [1] is out of range for u8"),
    ],
)
def test_npy_refusals_name_the_file_and_the_cause(vkml, array, cause):
    vkml.write("odd.npy", array)
    message = refusal(vkml, {"file": "odd.npy", "dtype": "u8"})
    assert "odd.npy" in message
    assert cause in message


def test_what_is_no_data_file_is_refused(vkml):
    os.mkfifo(vkml.dir / "pipe.npy")
    assert "not a regular file" in refusal(vkml, {"file": "pipe.npy"})
    with (vkml.dir / "huge.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**62, 4)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "over the limit" in refusal(vkml, {"file": "huge.npy"})


def safetensors_bytes(tensors):
    """As no library writes them today: with an unpadded header, and so unaligned data."""
    header, data = {"__metadata__": {"format": "pt", "note": 'a "b"'}}, b""
    for name, (dtype, shape, content) in tensors.items():
        offsets = [len(data), len(data) + len(content)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += content
    text = json.dumps(header).encode()
    text += b" " * (len(text) % 2 == 0)
    return struct.pack("<Q", len(text)) + text + data


def test_safetensors_load_and_save(vkml):
    arrays = {f"layer.{dtype}": sample(dtype, (3, 1)) for dtype in DTYPES}
    save_file(arrays, vkml.dir / "model.safetensors", metadata={"format": "pt"})
    pairs = [({"file": "model.safetensors", "tensor": name}, a) for name, a in arrays.items()]
    save = {f"y{i}": {"file": "out.safetensors", "tensor": name} for i, name in enumerate(arrays)}
    vkml.run_job(copy_job(pairs, save=save), code=0)
    np.testing.assert_equal(load_file(vkml.dir / "out.safetensors"), arrays)

    missing = refusal(vkml, {"file": "model.safetensors", "tensor": "layers.u8"})
    assert "did you mean 'layer.u8'?" in missing
    assert "holds 11 tensors" in refusal(vkml, {"file": "model.safetensors"})


def test_safetensors_types_that_numpy_lacks(vkml):
    singles = (sample("f4", 6).view("u4") & 0xFFFF0000).view("f4")
    halves = (sample("f2", 6).view("u2") & 0xFF00).view("f2")
    tensors = {
        "bf16": ("BF16", [6], singles.view("u2")[1::2].tobytes()),
        "e5m2": ("F8_E5M2", [6], halves.view("u1")[1::2].tobytes()),
        "e4m3": ("F8_E4M3", [4], bytes([0x38, 0x7E, 0x81, 0x7F])),
        "bool": ("BOOL", [2], bytes([1, 0])),
    }
    vkml.write("torch.safetensors", safetensors_bytes(tensors))
    wanted = [singles, halves, [1, 448, -(2**-9), np.nan], [1, 0]]
    source = {"file": "torch.safetensors", "dtype": "f32"}
    pairs = zip(tensors, wanted, strict=True)
    check_loads(vkml, [(source | {"tensor": name}, np.array(want, "f4")) for name, want in pairs])


def test_update_keeps_the_rest_of_a_safetensors_file(vkml):
    tensors = {"y": ("F32", [2], bytes(8)), "waves": ("C64", [1], b"8 bytes!")}
    path = vkml.write("golden.safetensors", safetensors_bytes(tensors))
    want = np.array([1, 2], "f4")
    expect = {"y0": {"file": path.name, "tensor": "y"}}
    vkml.run_job(
        copy_job([({"dtype": "f32", "data": want}, want)], expect=expect), "--update", code=0
    )
    saved = {
        name: (each["dtype"], bytes(each["data"])) for name, each in deserialize(path.read_bytes())
    }
    assert saved == {"y": ("F32", want.tobytes()), "waves": ("C64", b"8 bytes!")}
    with safe_open(path, "np") as file:
        assert file.metadata() == {"format": "pt", "note": 'a "b"'}


def interlaced_png(samples):
    """Pillow writes neither Adam7 nor 16-bit colour. This one also claims a gamma."""
    height, width, _ = samples.shape
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    parts = [samples[y::down, x::across] for y, x, down, across in [*passes, (1, 0, 2, 1)]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for part in parts for row in part)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 1),
        b"gAMA" + struct.pack(">I", 45455),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_png_of_every_kind(vkml):
    colour = Image.fromarray(sample("u1", (9, 11, 4)))
    palette = colour.convert("RGB").quantize(4)
    pictures = [(colour.convert(mode), {}, mode) for mode in ("L", "LA", "RGB", "RGBA")]
    pictures += [
        (colour.convert("1"), {}, "L"),
        (palette, {"bits": 2}, "RGB"),
        (palette, {"transparency": 1}, "RGBA"),
        (Image.fromarray(sample("u2", (9, 11))), {}, "I;16"),
    ]
    pairs = []
    for i, (picture, options, mode) in enumerate(pictures):
        picture.save(vkml.dir / f"{i}.PNG", **options)
        with Image.open(vkml.dir / f"{i}.PNG") as saved:
            pairs.append(({"file": f"{i}.PNG"}, np.atleast_3d(saved.convert(mode))))
    deep = sample("u2", (9, 11, 3))
    vkml.write("deep.png", interlaced_png(deep))
    pairs += [
        ({"file": "deep.png"}, deep),
        ({"file": "deep.png", "dtype": "f32"}, (deep / 65535).astype("f4")),
        ({"file": "0.PNG", "dtype": "f64"}, pairs[0][1] / 255),
    ]
    check_loads(vkml, pairs)


def test_png_saving(vkml):
    arrays = [sample("u1", (5, 7, channels)) for channels in (2, 3, 4)]
    arrays += [sample("u2", (5, 7)), sample("f4", (5, 7, 3))]
    pairs = [({"file": vkml.write(f"{i}.npy", a).name}, a) for i, a in enumerate(arrays)]
    vkml.run_job(copy_job(pairs, save={f"y{i}": f"out{i}.png" for i in range(len(pairs))}), code=0)
    arrays[-1] = np.rint(arrays[-1].astype("f8").clip(0, 1) * 255)
    for i, want in enumerate(arrays):
        with Image.open(vkml.dir / f"out{i}.png") as saved:
            np.testing.assert_array_equal(saved, want)


def test_a_job_from_a_windows_editor(vkml):
    want = np.array([12], "i4")
    job = copy_job([({"dtype": "Int32", "data": [12.0]}, want)], expect={"y0": [12]})
    text = "// café\n" + json.dumps(job, indent=1)
    vkml.write("windows.json", text.replace("\n", "\r\n").encode("utf-8-sig"))
    vkml("run", "windows.json", code=0)
    vkml.write("windows.json", text.encode("utf-16"))
    assert "UTF-16" in vkml("run", "windows.json", code=2).err


def test_random_buffers_follow_the_documented_streams(vkml):
    pairs = []
    for stream in [
        ("uniform", "float16", -1, 1),
        ("uniform", "float64", 0.1, 7),
        ("uniform", "int64", -(2**63), 2**62),
        ("normal", "float64", 1, 2),
    ]:
        distribution, dtype, a, b = stream
        source = {"dtype": dtype, "shape": 3000, "random": {distribution: [a, b], "seed": 5}}
        pairs.append(
            (source, np.array([random_reference.value(*stream, 5, i) for i in range(3000)]))
        )
    check_loads(vkml, pairs)


def test_the_reference_streams_are_pinned_and_normal(vkml):
    assert random_reference.vectors() == (vkml.root / "tests/unit/random_vectors.txt").read_text()
    assert random_reference.splitmix(1234567, 0) == 6457827717110365317  # a published vector
    for p in [2.0**-n for n in range(2, 54)] + list(np.linspace(0.001, 0.999, 500)):
        want = statistics.NormalDist().inv_cdf(p)
        assert random_reference.quantile(p) == pytest.approx(want, rel=1e-12, abs=1e-15)


def test_npz_stored_deflated_and_zip64(vkml, monkeypatch):
    arrays = {"a": sample("f4"), "dir/β": np.asfortranarray(sample("i2")), "c": np.ones(9000, "u1")}
    np.savez(vkml.dir / "stored.npz", **arrays)
    np.savez_compressed(vkml.dir / "deflated.npz", **arrays)
    np.savez(vkml.dir / "one.npz", arrays["a"])
    with zipfile.ZipFile(vkml.dir / "one.npz", "a") as archive:
        archive.writestr("notes.txt", "no array")
        archive.comment = b"a comment"
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)  # so that small numbers take the wide fields
    np.savez_compressed(vkml.dir / "wide.npz", **arrays)
    assert b"PK\6\6" in (vkml.dir / "wide.npz").read_bytes()
    pairs = [
        ({"file": f"{kind}.npz", "tensor": name}, want)
        for kind in ("stored", "deflated", "wide")
        for name, want in arrays.items()
    ]
    check_loads(vkml, [*pairs, ({"file": "one.npz"}, arrays["a"])])
    assert "it has 'a', 'dir/β', 'c'" in refusal(vkml, {"file": "stored.npz"})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused(vkml, save):
    save(vkml.dir / "whole.npz", x=sample("u1", 999))
    whole = (vkml.dir / "whole.npz").read_bytes()
    for content, cause in [
        (whole[:500] + bytes([whole[500] ^ 1]) + whole[501:], "array 'x': it is damaged"),
        (whole[:-30], "cut short"),
        (b"", "no zip archive"),
    ]:
        vkml.write("bad.npz", content)
        assert cause in refusal(vkml, {"file": "bad.npz"})


def test_a_sharded_model_is_read_through_its_index(vkml):
    tensors = {name: sample("f2") for name in ("a.weight", "a.bias", "b.weight")}
    places = {name: f"model-{name[0]}.safetensors" for name in tensors}
    index = "m/model.safetensors.index.json"
    vkml.write(index, {"metadata": {}, "weight_map": places | {"c": "absent.safetensors"}})
    for shard in set(places.values()):
        own = {name: tensors[name] for name in tensors if places[name] == shard}
        save_file(own, vkml.dir / "m" / shard)
    check_loads(vkml, [({"file": index, "tensor": name}, want) for name, want in tensors.items()])
    assert "m/absent.safetensors: cannot read" in refusal(vkml, {"file": index, "tensor": "c"})
    assert "did you mean 'a.bias'" in refusal(vkml, {"file": index, "tensor": "a.bais"})
    job = {"buffers": {"y": {"dtype": "u8", "data": [1]}}, "steps": [], "save": {"y": index}}
    assert "can be read, but not written" in vkml.run_job(job, code=2).err


def test_a_git_lfs_pointer_is_named_whatever_it_stands_for(vkml):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4\n"
    for kind in ("npy", "npz", "safetensors", "png", "bin", "json", "slang"):
        vkml.write(f"lfs.{kind}", pointer)
    for kind in ("npy", "npz", "safetensors", "png", "bin", "json"):
        assert "git lfs pull" in refusal(vkml, {"file": f"lfs.{kind}", "dtype": "u8"})
    vkml.write("importer.slang", "import lfs;" + KERNEL)
    for command in (
        "run lfs.json",
        "test lfs.slang",
        "compile lfs.slang",
        "compile importer.slang",
    ):
        assert "git lfs pull" in vkml(*command.split()).text, command
