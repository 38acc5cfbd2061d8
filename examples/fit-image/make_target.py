"""Draws target.png: a sun that sets behind hills, over a lake."""

import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 192, 128
SHORE = 0.72
Plane = NDArray[np.float64]

# Height, the waves of the ridge as (size, frequency, phase), and colour.
HILLS = [
    (0.52, [(0.07, 5, 2.6), (0.02, 17, 1)], (0.62, 0.30, 0.47)),
    (0.61, [(0.05, 7, 0.2), (0.012, 23, 0)], (0.36, 0.19, 0.42)),
    (0.69, [(0.035, 4, 3.4), (0.008, 31, 2)], (0.15, 0.12, 0.30)),
]


def paint(below: Plane, colour: tuple[float, float, float], cover: Plane) -> Plane:
    share: Plane = np.clip(cover, 0, 1)[..., None]
    return below + (np.array(colour, dtype=np.float64) - below) * share


def land_and_sky(x: Plane, y: Plane) -> Plane:
    """Both coordinates are in heights of the picture, from its top left corner."""
    picture = paint(np.array([0.16, 0.20, 0.48]), (0.93, 0.42, 0.45), y / 0.36)
    picture = paint(picture, (1.0, 0.78, 0.42), (y - 0.3) / 0.3)
    from_sun = np.hypot(x - 0.95, y - 0.38)
    picture = paint(picture, (1.0, 0.80, 0.50), 0.8 * np.exp(-((from_sun / 0.26) ** 2)))
    picture = paint(picture, (1.0, 0.97, 0.80), (0.13 - from_sun) * HEIGHT)
    for height, waves, colour in HILLS:
        ridge = height + sum(size * np.sin(rate * x + phase) for size, rate, phase in waves)
        picture = paint(picture, colour, (y - ridge) * HEIGHT)
    return picture


def draw() -> Plane:
    y, x = np.indices((HEIGHT, WIDTH)) / HEIGHT
    depth = y - SHORE
    mirrored = land_and_sky(x + 0.08 * depth * np.sin(110 * y), SHORE - 1.6 * depth)
    lake = paint(mirrored, (0.20, 0.35, 0.60), np.full_like(y, 0.3))
    return np.where(depth[..., None] > 0, lake, land_and_sky(x, y))


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def main() -> None:
    rows = b"".join(b"\0" + row.tobytes() for row in np.rint(draw() * 255).astype(np.uint8))
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b"")
    Path(__file__).with_name("target.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


if __name__ == "__main__":
    main()
