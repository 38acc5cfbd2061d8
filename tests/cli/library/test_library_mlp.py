"""The library's multilayer perceptrons, against NumPy in float64.

Lavapipe is slow to compile these kernels, so the networks are few and tiny.
"""

import json
import math
import shutil
import struct
from dataclasses import dataclass
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

METHODS = ["portable", "fused"]

# The error allowed, as a share of the largest value: a few roundings of f32 and of f16.
PRECISION = {"portable": 2e-6, "fused": 2e-3}

# Each is a function and its derivative.
ACTIVATIONS = {
    "relu": (lambda z: np.maximum(z, 0), lambda z: z > 0),
    "tanh": (np.tanh, lambda z: np.cosh(z) ** -2),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda z: np.cosh(z / 2) ** -2 / 4),
}


def squared_error(y, target):
    return np.mean((y - target) ** 2), 2 * (y - target) / y.size


def cross_entropy(y, labels):
    p = np.exp(y) / np.exp(y).sum(1, keepdims=True)
    target = np.eye(y.shape[1])[labels]
    return -np.sum(target * np.log(p)) / len(y), (p - target) / len(y)


@dataclass
class Network:
    widths: list
    activation: str
    loss: str = "mse"

    def layers(self, flat):
        """Views of each layer's weights and biases."""
        for inputs, outputs in pairwise(self.widths):
            weight, bias, flat = np.split(flat, [inputs * outputs, (inputs + 1) * outputs])
            yield weight.reshape(outputs, inputs), bias

    def data(self, samples):
        """Weights, inputs and targets."""
        random = np.random.default_rng(samples)
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))
        weights = random.normal(0, 0.4, count).astype("f4")
        x = random.normal(size=(samples, self.widths[0])).astype("f4")
        y = np.sin(x @ random.normal(0, 0.5, (self.widths[0], self.widths[-1]))).astype("f4")
        return (weights, x, y) if self.loss == "mse" else (weights, x.astype("f2"), y.argmax(1))

    def forward(self, weights, x):
        """What each layer takes, and what it gives before the activation."""
        taken, given = [x.astype("f8")], []
        for weight, bias in self.layers(weights):
            given.append(taken[-1] @ weight.T + bias)
            taken.append(ACTIVATIONS[self.activation][0](given[-1]))
        return taken, given

    def gradient(self, weights, x, y):
        taken, given = self.forward(weights, x)
        loss, slope = (squared_error if self.loss == "mse" else cross_entropy)(given[-1], y)
        parts = []
        for i, (weight, _) in reversed(list(enumerate(self.layers(weights)))):
            parts = [(slope.T @ taken[i]).ravel(), slope.sum(0), *parts]
            if i:
                slope = slope @ weight * ACTIVATIONS[self.activation][1](given[i - 1])
        return loss, np.concatenate(parts)

    def train(self, weights, x, y, rates, batch, decay=0):
        """AdamW on batches in order. Returns the weights and the losses."""
        weights, m, v, losses = weights.astype("f8"), 0, 0, []
        for step, rate in enumerate(rates):
            rows = slice(first := step % math.ceil(len(x) / batch) * batch, first + batch)
            loss, gradient = self.gradient(weights, x[rows], y[rows])
            m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
            mean, variance = m / (1 - 0.9 ** (step + 1)), v / (1 - 0.999 ** (step + 1))
            weights = weights - rate * (mean / (np.sqrt(variance) + 1e-8) + decay * weights)
            losses.append(loss)
        return weights, np.array(losses)


# As in the library's own jobs, whose kernels then serve here too.
SMALL = Network([5, 12, 9, 3], "tanh")
# It has more strips of outputs than of hidden units, and the padding's activation is not zero.
CLASSIFIER = Network([35, 6, 10], "sigmoid", "cross_entropy")


@pytest.fixture
def vkml(module_vkml):
    return module_vkml


def call(job, names, **params):
    return {"job": f"vkml/mlp_{job}.json", "params": params, "args": {n: n for n in names.split()}}


def run(vkml, network, data, steps, *args, **outputs):
    """Runs the steps on the data, and returns the weights and the further buffers by name."""
    names = ["weights", "x", "y"][: len(data)]
    buffers = {
        name: {"file": vkml.write(f"{name}.npy", array).name}
        for name, array in zip(names, data, strict=True)
    }
    buffers["weights"]["layers"] = network.widths
    buffers |= {name: {"dtype": "f32"} | keys for name, keys in outputs.items()}
    save = {name: f"{name}.out.npy" for name in ["weights", *outputs]}
    result = vkml.run_job({"buffers": buffers, "steps": steps, "save": save}, *args, code=0)
    return {name: np.load(vkml.dir / path) for name, path in save.items()} | {"out": result.out}


def train(network, names="", **params):
    params |= {"activation": network.activation, "loss_function": network.loss}
    return call("train", f"weights x y {names}", **params)


def assert_close(got, want, share):
    np.testing.assert_allclose(got, want, rtol=0, atol=share * np.abs(want).max())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("network", "samples"), [(SMALL, 1), (SMALL, 37), (SMALL, 2500), (CLASSIFIER, 70)]
)
def test_gradient(vkml, network, samples, method):
    data = network.data(samples)
    params = {"method": method, "activation": network.activation, "loss_function": network.loss}
    steps = [call("gradient", "weights x y gradients loss", **params)]
    got = run(vkml, network, data, steps, gradients={"shape": len(data[0])}, loss={"shape": 1})
    loss, gradient = network.gradient(*data)
    assert_close(got["loss"], loss, PRECISION[method])
    for part, want in zip(network.layers(got["gradients"]), network.layers(gradient), strict=True):
        assert_close(np.append(*part), np.append(*want), PRECISION[method])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("batch", [201, 100], ids=["whole", "last batch of one"])
def test_loss_curve(vkml, method, batch):
    data = SMALL.data(201)
    params = {"learning_rate": 0.01, "final_learning_rate": 0.002, "weight_decay": 0.1}
    steps = [train(SMALL, "history", method=method, batch=batch, shuffle=0, **params)]
    got = run(vkml, SMALL, data, steps, history={"shape": 100})
    rates = 0.006 + 0.004 * np.cos(np.linspace(0, np.pi, 100))
    weights, losses = SMALL.train(*data, rates, batch, decay=0.1)
    assert losses[-1] < losses[0] / 2
    assert_close(got["history"], losses, PRECISION[method])
    assert_close(got["weights"], weights, 5 * PRECISION[method])

    prints = [line.split(": loss = ") for line in got["out"].splitlines() if ": loss = " in line]
    assert [label for label, _ in prints] == [f"pass {n}" for n in range(10, 101, 10)]
    assert [np.float32(value) for _, value in prints] == list(got["history"][9::10])


@pytest.mark.parametrize("method", METHODS)
def test_each_epoch_has_every_sample_once_in_a_new_order(vkml, method):
    data = weights, x, y = SMALL.data(21)
    each = np.mean((SMALL.forward(weights, x)[1][-1] - y) ** 2, 1)
    orders = []
    for seed in (0, 1):
        steps = [train(SMALL, "history", method=method, batch=1, learning_rate=0, seed=seed)]
        history = run(vkml, SMALL, data, steps, history={"shape": [2, 21]})["history"]
        assert_close(np.sort(history), np.sort([each, each]), PRECISION[method])
        orders += [tuple(np.argsort(epoch)) for epoch in history]
    assert len({*orders, tuple(np.argsort(each))}) == 5


def test_training_resumes_from_the_optimizers_state(vkml):
    data = SMALL.data(50)
    state = {name: {"shape": len(data[0]), "fill": 0} for name in "mv"}
    state |= {"step": {"dtype": "u32", "data": [0]}, "history": {"shape": [3, 5]}}
    whole = train(SMALL, "m v step history", batch=16)
    stage = whole | {"args": whole["args"] | {"history": "history[i]"}}
    once = run(vkml, SMALL, data, [whole], **state)
    staged = run(vkml, SMALL, data, [{"repeat": 3, "as": "i", "steps": [stage]}], **state)
    assert once["step"] == [15]
    for name in ["weights", *state]:
        np.testing.assert_array_equal(staged[name], once[name])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("samples", [0, 1, 300])
def test_predict(vkml, method, samples):
    weights, x, _ = SMALL.data(samples)
    steps = [call("predict", "weights x y", method=method, activation="tanh")]
    got = run(vkml, SMALL, (weights, x), steps, y={"shape": [samples, 3]})["y"]
    want = SMALL.forward(weights, x)[1][-1]
    np.testing.assert_allclose(got, want, rtol=0, atol=3 * PRECISION[method])


def test_losses_and_their_slopes(vkml):
    names = ["Mean<AbsoluteError>", "Mean<HuberError>", "Mean<LogisticError>", "CrossEntropy"]
    lines = [f"losses[{i}] = {n}.evaluate(y[0], y[1], slopes[{i}]);" for i, n in enumerate(names)]
    vkml.write(
        "losses.slang",
        "import network; import loss; [numthreads(1, 1, 1)]"
        "void main(uniform Outputs* y, uniform float* losses, uniform Outputs* slopes)"
        f"{{ {' '.join(lines)} }}",
    )
    y, target = np.array([-200, -0.5, 0, 0.25, 3, 200]), np.array([1, 0.2, 0.5, 0.25, 0, 0.3])
    error, log_p = y - target, y - np.logaddexp.reduce(y)
    losses = [
        np.abs(error).sum(),
        np.where(np.abs(error) < 1, error**2 / 2, np.abs(error) - 0.5).sum(),
        (np.logaddexp(0, y) - y * target).sum(),
        -target @ log_p,
    ]
    slopes = [
        np.sign(error),
        np.clip(error, -1, 1),
        1 / (1 + np.exp(-y)) - target,
        np.exp(log_p) * target.sum() - target,
    ]
    job = {
        "kernel": "losses.slang",
        "groups": 1,
        "compile": {"include": str(vkml.root / "kernels/mlp")},
        "specialize": {"OUTPUTS": 6},
        "args": {"y": [y, target], "losses": {"shape": 4}, "slopes": {"shape": 4}},
        "expect": {"losses": losses, "slopes": slopes},
    }
    vkml.run_job(job, code=0)


def test_initial_weights_keep_the_size_of_activations(vkml):
    network = Network([200, 300, 100], "relu")
    data = network.data(1)[:1]
    got = [run(vkml, network, data, [call("init", "weights", seed=s)])["weights"] for s in (0, 1)]
    (hidden, hidden_bias), (last, last_bias) = network.layers(got[0])
    assert hidden.var() == pytest.approx(2 / 200, rel=0.02)
    for part, inputs in [(hidden_bias, 200), (last, 300), (last_bias, 300)]:
        assert 0.9 < np.abs(part).max() * math.sqrt(inputs) <= 1.000001
    assert abs(np.corrcoef(got)[0, 1]) < 0.02


WRONG_SLOPE = """
public struct Tanh : IActivation
{
    [BackwardDerivative(wrong)]
    public static float apply(float x) { return tanh(x); }
    static void wrong(inout DifferentialPair<float> x, float dy)
    {
        x = diffPair(x.p, 0.5 * dy * (1 - tanh(x.p) * tanh(x.p)));
    }
}
"""


@pytest.mark.parametrize("method", METHODS)
def test_gradcheck_finds_a_wrong_slope(vkml, method):
    job, options = "mlp_gradient.json", ["-p", f"method={method}", "--samples", 16]
    vkml("gradcheck", vkml.program.parent / "kernels" / job, *options, code=0)
    copy = shutil.copytree(vkml.root / "kernels", vkml.dir / method)
    source = (copy / "activation.slang").read_text()
    (copy / "activation.slang").write_text(
        source.replace("struct Tanh", "struct Old") + WRONG_SLOPE
    )
    assert "is wrong" in vkml("gradcheck", copy / job, *options, code=1).text


@pytest.mark.parametrize("method", METHODS)
def test_a_label_that_names_no_class_is_noticed(vkml, method):
    weights, x, labels = CLASSIFIER.data(9)
    labels[4] = 10
    params = {"method": method, "activation": "sigmoid", "loss_function": "cross_entropy"}
    steps = [call("gradient", "weights x y gradients loss", **params)]
    outputs = {"gradients": {"shape": len(weights)}, "loss": {"shape": 1}}
    assert np.isnan(run(vkml, CLASSIFIER, (weights, x, labels), steps, **outputs)["loss"])


def small_job(params=None, **buffers):
    buffers = {
        "weights": {"layers": SMALL.widths, "fill": 0.1},
        "x": {"dtype": "f32", "shape": [4, 5], "fill": 1},
        "y": {"dtype": "f32", "shape": [4, 3], "fill": 1},
    } | buffers
    step = call("train", " ".join(buffers), **{"activation": "tanh", "steps": 2} | (params or {}))
    return {"buffers": buffers, "steps": [step]}


def test_divergence_fails_the_job(vkml):
    job = small_job(y={"dtype": "f32", "shape": [4, 3], "fill": 1e30})
    assert "loss" in vkml.run_job(job, code=1).text


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (small_job(weights={"dtype": "f32", "shape": 219}), "with the key 'layers'"),
        (small_job(weights={"layers": [5, 3]}), "at least three widths"),
        (small_job(x={"dtype": "f32", "shape": [5, 4]}), "the network has 5 inputs"),
        (small_job(x={"dtype": "f64", "shape": [4, 5]}), "x must be f16, bf16 or f32"),
        (small_job(y={"dtype": "f32", "shape": [3, 4]}), "y must have the shape [4, 3]"),
        (small_job(y={"dtype": "i32", "shape": 4}), "y must be f16"),
        (small_job({"loss_function": "cross_entropy"}, y={"dtype": "u8", "shape": 5}), "5 labels"),
        (small_job(history={"dtype": "f32", "shape": 3}), "history must have 2"),
        (small_job({"batch": 0}), "at least one sample"),
        (small_job({"activation": "ReLU6"}), "activation must be none, relu"),
        (small_job({"loss_function": "hinge"}), "loss_function must be mse"),
        (small_job({"method": "fast"}), "fused or portable"),
        (small_job({"method": "fused"}, weights={"layers": [5, 4000, 3]}), "too large"),
    ],
)
def test_refusals(vkml, job, message):
    assert message in vkml.run_job(job, code=2).text


# Buffers with `layers`, and curves. These need no kernel.


def read_safetensors(path):
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    return {
        name: np.frombuffer(data[start:][slice(*t["data_offsets"])], "f4").reshape(t["shape"])
        for name, t in json.loads(data[8:start]).items()
    }


def saving(vkml, buffer, target, code=0):
    job = {"buffers": {"w": buffer}, "steps": [], "save": {"w": target}}
    return vkml.run_job(job, code=code)


@pytest.mark.parametrize("module", [{}, {"tensor": "net.head"}])
def test_layers_are_the_tensors_of_a_sequential(vkml, module):
    file = {"file": "model.safetensors"} | module
    (vkml.dir / "model.safetensors").unlink(missing_ok=True)  # a save keeps the other tensors
    saving(vkml, {"layers": "5, 3 * 4, 9, 3", "range": [0, 1]}, file)
    tensors = read_safetensors(vkml.dir / "model.safetensors")
    prefix = "net.head." if module else ""
    for i, (weight, bias) in enumerate(SMALL.layers(np.arange(219, dtype="f4"))):
        np.testing.assert_array_equal(tensors.pop(f"{prefix}{2 * i}.weight"), weight, strict=True)
        np.testing.assert_array_equal(tensors.pop(f"{prefix}{2 * i}.bias"), bias, strict=True)
    assert not tensors
    saving(vkml, {"layers": SMALL.widths} | file, "flat.npy")
    np.testing.assert_array_equal(np.load(vkml.dir / "flat.npy"), np.arange(219))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"layers": [12, 5, 9, 3]},
            "'0.weight' has the shape [12, 5], but 'layers' gives it [5, 12]",
        ),
        ({"layers": [5, 12, 9]}, "it holds '4.weight' too"),
        ({"layers": [5, 12, 9, 3, 1]}, "no tensor '6.weight'"),
        ({"layers": [5]}, "expected the number of inputs"),
        ({"layers": [5, 0]}, "a width is a whole number"),
        ({"layers": "5 12"}, "before '12"),
        ({"layers": [5, 12], "shape": 72}, "exclude each other"),
    ],
)
def test_layers_that_do_not_match(vkml, keys, message):
    saving(vkml, {"layers": SMALL.widths, "fill": 1}, "model.safetensors")
    assert message in saving(vkml, {"file": "model.safetensors"} | keys, "w.npy", code=2).text


def test_questions_about_layers(vkml):
    answers = [
        "layers(w)",
        "widest(w)",
        "width(w, 0)",
        "width(w, -2)",
        "widths(w) == '50, 9, 7, 30'",
    ]
    buffers = {"w": {"layers": [50, 9, 7, 30]}, "a": {"dtype": "i32", "data": answers}}
    vkml.run_job({"buffers": buffers, "steps": [], "expect": {"a": [3, 9, 50, 7, 1]}}, code=0)


def curve(vkml, values):
    """The axes' labels, and the strokes as (x, y, y) of each column."""
    saving(vkml, {"file": vkml.write("values.npy", np.array(values)).name}, "curve.svg")
    root = ElementTree.parse(vkml.dir / "curve.svg").getroot()
    strokes = root.find("*[@class='curve']").get("d").replace("V", " ").split("M")[1:]
    return [text.text for text in root.iterfind("{*}text")], [
        np.array([column.split() for column in stroke.split("L")], float) for stroke in strokes
    ]


def test_curve_is_linear_with_gaps(vkml):
    labels, (first, second) = curve(vkml, [0, 1, 4, np.nan, np.inf, 2])
    assert labels == ["w", *"01234", *"012345"]
    x, y, _ = np.concatenate([first, second]).T
    np.testing.assert_allclose((x - x[0]) / (x[1] - x[0]), [0, 1, 2, 5])
    np.testing.assert_allclose((y - y[0]) / (y[1] - y[0]), [0, 1, 4, 2])
    assert y[1] < y[0]


def test_long_curve_is_logarithmic_and_keeps_a_spike(vkml):
    values = np.logspace(-0.5, -2.5, 100_000)
    values[70_001] = 1
    labels, (stroke,) = curve(vkml, values)
    assert labels[1:5] == ["0.001", "0.01", "0.1", "1"]
    assert len(stroke) < 1000
    assert stroke[:, 1].argmin() / len(stroke) == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("values", [[0.0], [5.0, 5.0], [-1e299, 1e299], [0, 5e-324], [np.nan]])
def test_curve_of_odd_values_is_finite(vkml, values):
    _, strokes = curve(vkml, values)
    assert len(strokes) == (not np.isnan(values[0]))
    assert all(((stroke > 0) & (stroke < 640)).all() for stroke in strokes)


def test_curve_needs_a_list(vkml):
    result = saving(vkml, {"dtype": "f32", "shape": [2, 3], "fill": 0}, "curve.svg", code=2)
    assert "not from the shape [2, 3]" in result.text
