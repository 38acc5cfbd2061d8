"""Plain functions, held against NumPy and against PyTorch's own derivatives."""

from pathlib import Path

import numpy as np
import pytest

import vkml

FUNCTIONS = Path(__file__).with_name("functions.slang")
RNG = np.random.default_rng(2)


@pytest.fixture(scope="module")
def shade():
    return vkml.function(FUNCTIONS, "shade")


@pytest.mark.parametrize(
    "colours, gains", [((), ()), ((5,), ()), ((), (70,)), ((4, 1), (5,)), ((0,), ())]
)
def test_arguments_broadcast(shade, colours, gains):
    colour, gain = RNG.random((*colours, 3), np.float32), RNG.random(gains, np.float32)
    want = np.sin(colour) * np.expand_dims(gain, -1) * 2
    np.testing.assert_allclose(shade(colour, gain, power=2), want, atol=1e-5, strict=True)


def test_buffers_give_buffers(shade):
    colour = RNG.random((6, 3), np.float32)
    result = shade(shade(vkml.Buffer(colour), 1, 1), 0.5, 1)
    assert isinstance(result, vkml.Buffer)
    np.testing.assert_allclose(result.numpy(), np.sin(np.sin(colour)) / 2, atol=1e-5)


def test_the_result_comes_before_the_other_outputs():
    split = vkml.function(FUNCTIONS, "split", specialize={"T": "double"})
    x, total = np.array([2.0, -3.0]), np.array([10.0, 20.0])
    outputs = split(x, total)
    assert [each.tolist() for each in outputs] == [[-2, 3], [4, 9], [12, 17], [True, False]]
    assert outputs[3].dtype == bool and total.tolist() == [10, 20]


def test_structs_go_in_as_dicts_or_records():
    advance, moves = vkml.function(FUNCTIONS, "advance"), [[1, 2, 3], [10, 20, 30]]
    rays = advance({"origin": [0, 0, 1], "steps": np.int32([5, 6])}, moves, np.array([False, True]))
    rays = advance(rays, moves, False)
    assert rays["origin"].tolist() == [[2, 4, 7], [11, 22, 34]]
    assert rays["steps"].tolist() == [7, 8]


def test_all_calls_share_a_resource_and_each_is_checked():
    look_up = vkml.function(FUNCTIONS, "look_up", check=True)
    assert look_up(np.float32([5, 6, 7]), [2, 0]).tolist() == [7, 5]
    with pytest.raises(vkml.Error, match=r"table\[3\]"):
        look_up(np.float32([5, 6, 7]), [2, 3])


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((np.zeros(3), 1, 1), "'colour' takes float32, not float64"),
        (([1, 2], 1, 1), r"the shape of 'colour' must end in \[3\]"),
        (([1, 2, 3], 1, 1.5), "'power' takes int32, not 1.5"),
        (([1, 2, 3], 1, 2**31), "'power' takes int32, which cannot hold"),
        (([1, 2, 3], [1, 2], [1, 2, 3]), r"'gain' has \[2\], 'power' has \[3\]"),
        (([1, 2, 3], 1), "'power' is missing"),
        (([1, 2, 3], 1, 1, 1), "takes 3 arguments, not 4"),
    ],
)
def test_a_mistake_names_its_parameter(shade, arguments, message):
    with pytest.raises(vkml.Error, match=message):
        shade(*arguments)


def test_gradcheck_and_bench(shade):
    assert "agree" in shade.gradcheck(samples=20, range=["power=1:3"])
    with pytest.raises(vkml.Error, match="derivative of result by x is wrong"):
        vkml.function(FUNCTIONS, "wrong").gradcheck(samples=20)
    assert 0 < shade.bench(np.ones((100, 3), np.float32), 1, 2) < 1
    with pytest.raises(vkml.Error, match="did you mean 'shade'"):
        vkml.function(FUNCTIONS, "shad")(1)


def test_autograd(shade):
    torch = pytest.importorskip("torch")
    colour = torch.rand(3, 4, 1, requires_grad=True)
    gain = torch.rand(5, requires_grad=True)
    weights, by_rows = torch.rand(4, 5, 3), colour.permute(1, 2, 0)
    results = [shade.autograd().apply(by_rows, gain, 2), by_rows.sin() * gain[:, None] * 2]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(
        *(torch.autograd.grad((result * weights).sum(), [colour, gain]) for result in results)
    )

    split = vkml.function(FUNCTIONS, "split", specialize={"T": "double"}).autograd()
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in (3, ())]
    assert torch.autograd.gradcheck(lambda *values: split.apply(*values)[:3], inputs)


def test_tensors_of_a_type_that_numpy_lacks():
    torch = pytest.importorskip("torch")
    x = torch.randn(9, 4, dtype=torch.bfloat16).T
    y = torch.empty_like(x)
    vkml.job("vkml/softmax.json")(x=x, y=y)
    torch.testing.assert_close(y, x.softmax(-1))
    with pytest.raises(vkml.Error, match="'x'.*detach"):
        vkml.job("vkml/softmax.json")(x=x.requires_grad_(), y=y)
