"""Writes the data files of these jobs, with NumPy in float64 as the reference."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import save_file

HERE = Path(__file__).parent


def softmax(rng: np.random.Generator) -> None:
    x = rng.normal(0, 3, (3, 300)).astype(np.float16)
    powers = np.exp(x.astype(np.float64))
    np.save(HERE / "softmax/x.npy", x)
    np.save(HERE / "softmax/y.npy", powers / powers.sum(axis=1, keepdims=True))


def matmul(rng: np.random.Generator) -> None:
    a = rng.integers(-4, 5, (21, 13), dtype=np.int16)
    b = rng.integers(-4, 5, (13, 18), dtype=np.int16)
    save_file({"a": a, "b": b, "c": a @ b}, str(HERE / "matmul/product.safetensors"))


def xor_loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
    """The mean squared error of the 2-4-1 network, and its gradient."""
    x = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])
    hidden = np.tanh(x @ weights[:12].reshape(4, 3).T)
    error = hidden @ weights[12:16] + weights[16] - np.array([0, 1, 1, 0])
    slope = 2 * error / len(x)
    first = (np.outer(slope, weights[12:16]) * (1 - hidden**2)).T @ x
    return float(np.mean(error**2)), np.concatenate([first.ravel(), slope @ hidden, [slope.sum()]])


def training(rng: np.random.Generator) -> None:
    start = rng.normal(0, 1, 17).astype(np.float32)
    weights, mean, square = start.astype(np.float64), np.zeros(17), np.zeros(17)
    losses = np.zeros(50)
    for step in range(1, len(losses) + 1):
        losses[step - 1], gradient = xor_loss(weights)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        weights -= 0.05 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.save(HERE / "training/weights.npy", start)
    np.save(HERE / "training/losses.npy", losses)


def images() -> None:
    """Every mean of four texels is a whole number, so no rounding is in doubt."""
    y, x = np.mgrid[:16, :24]
    colors = np.stack([10 * x, 16 * y, 4 * (x + y)], axis=-1)
    half = colors.reshape(8, 2, 12, 2, 3).mean(axis=(1, 3))
    Image.fromarray(colors.astype(np.uint8)).save(HERE / "images/gradient.png")
    Image.fromarray(half.astype(np.uint8)).convert("RGBA").save(HERE / "images/gradient_half.png")


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    softmax(generator)
    matmul(generator)
    training(generator)
    images()
