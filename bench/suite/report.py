"""The results as a table, as JSON and as a plot."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path

from .case import Case, Json


@dataclass
class Result:
    """Times are in seconds. `copies` holds those of copies with the case's traffic."""

    case: Case
    vkml: float
    torch: dict[str, float]
    clock_excess: float  # of CUDA's events over Vulkan's timestamps; already taken off
    copies: dict[str, float] = field(default_factory=dict)

    @property
    def peer(self) -> str:
        return self.case.peer or min(self.torch, key=lambda mode: self.torch[mode])

    @property
    def of_torch(self) -> float:
        return self.torch[self.peer] / self.vkml

    @property
    def of_copy(self) -> float:
        return min(self.copies.values(), default=0.0) / self.vkml

    @property
    def met(self) -> bool:
        return self.of_copy >= self.case.min_of_copy and self.of_torch >= self.case.min_of_torch

    def rate(self, seconds: float) -> str:
        if self.case.flops:
            return f"{self.case.flops / seconds / 1e12:.1f} TFLOP/s"
        return f"{self.case.bytes / seconds / 1e9:.0f} GB/s" if self.case.bytes else ""

    def target(self) -> str:
        shares = {"copy": self.case.min_of_copy, "PyTorch": self.case.min_of_torch}
        text = ", ".join(f"{share:g} of {what}" for what, share in shares.items() if share)
        return text and f"{'met' if self.met else 'MISSED'}: {text}"


def by_kernel(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.case.kernel, []).append(result)
    return groups


def table(results: list[Result]) -> str:
    """Markdown, with each kernel's geometric mean after its rows."""
    rows = [
        ["Kernel", "Shape", "vkml, µs", "Rate", "PyTorch, µs", "Of copy", "Of PyTorch", "Target"]
    ]
    for kernel, group in by_kernel(results).items():
        for result in group:
            shown = list(result.torch) if result.case.peer else [result.peer]
            times = [
                f"{result.vkml * 1e6:.1f}",
                result.rate(result.vkml),
                ", ".join(f"{result.torch[mode] * 1e6:.1f} {mode}" for mode in shown),
            ]
            shares = [f"{result.of_copy:.3f}" if result.copies else "", f"{result.of_torch:.3f}"]
            rows.append([kernel, result.case.shape, *times, *shares, result.target()])
        if len(group) > 1:
            mean = statistics.geometric_mean(result.of_torch for result in group)
            rows.append([kernel, "mean", "", "", "", "", f"{mean:.3f}", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def as_json(result: Result) -> Json:
    case = {key: value for key, value in asdict(result.case).items() if key != "prepare"}
    seconds = {key: value for key, value in asdict(result).items() if key != "case"}
    shares = {"of_copy": result.of_copy, "of_torch": result.of_torch, "met": result.met}
    return case | {"seconds": seconds} | shares


def save(results: list[Result], title: str, folder: Path) -> None:
    record = {"title": title, "cases": [as_json(result) for result in results]}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "library.json").write_text(json.dumps(record, indent=1) + "\n")
    (folder / "library.svg").write_text(plot(results, title), encoding="utf-8")


PANELS_ACROSS = 3
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH = 380, 120, 160
HEADER_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 50, 30, 11
COLOURS = {"vkml": "#1f6feb", "PyTorch": "#e8833a", "copy": "#444444"}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def bars(result: Result, x: int, y: int) -> list[str]:
    """One case's speeds, as shares of the highest among them and the copy's."""
    times = {"vkml": result.vkml, "PyTorch": result.torch[result.peer]}
    least = min(*times.values(), *result.copies.values())
    left = x + LABEL_WIDTH
    shapes = [text(left - 6, y + BAR_HEIGHT + 4, result.case.shape, 'text-anchor="end"')]
    for i, (side, seconds) in enumerate(times.items()):
        top = y + i * (BAR_HEIGHT + 1)
        shapes.append(box(left, top, BAR_WIDTH * least / seconds, BAR_HEIGHT, COLOURS[side]))
        label = result.rate(seconds) or f"{seconds * 1e6:.1f} µs"
        shapes.append(text(left + BAR_WIDTH + 8, top + BAR_HEIGHT - 1, label))
    if result.copies:
        mark = left + BAR_WIDTH * least / min(result.copies.values())
        shapes.append(box(mark, y - 2, 2, 2 * BAR_HEIGHT + 5, COLOURS["copy"]))
    return shapes


def plot(results: list[Result], title: str) -> str:
    """An SVG picture with a panel for each kernel."""
    panels = list(by_kernel(results).items())
    shapes = [text(10, 20, title, 'font-size="14" font-weight="bold"')]
    for i, (side, colour) in enumerate(COLOURS.items()):
        shapes += [box(10 + 90 * i, 30, 10, 10, colour), text(24 + 90 * i, 39, side)]
    top = HEADER_HEIGHT
    for first in range(0, len(panels), PANELS_ACROSS):
        line = panels[first : first + PANELS_ACROSS]
        for column, (kernel, group) in enumerate(line):
            x = column * PANEL_WIDTH
            shapes.append(text(x + LABEL_WIDTH, top + 20, kernel, 'font-weight="bold"'))
            for row, result in enumerate(group, 1):
                shapes += bars(result, x, top + row * ROW_HEIGHT)
        top += (1 + max(len(group) for _, group in line)) * ROW_HEIGHT
    width, height = PANELS_ACROSS * PANEL_WIDTH, top + 10
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="11">'
    )
    return "\n".join([opening, box(0, 0, width, height, "white"), *shapes, "</svg>\n"])
