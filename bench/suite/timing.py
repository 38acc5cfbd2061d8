"""Times PyTorch as `vkml bench` times a job."""

import statistics
import time
from collections.abc import Callable

import torch

SAMPLES_IN_GRAPH = 8
PASSES_IN_GRAPH = 100
FLUSH_BYTES = 256 << 20
WARM_UP_SECONDS = 0.5  # as long as that of `vkml bench`, since a card slows as it heats


def torch_seconds(work: Callable[[], object], budget: float) -> float:
    """The median time by the device's clock, over `budget` seconds after a warm-up.

    The events lie inside a CUDA graph, so no launch is billed. Before each sample, reading other
    memory leaves the L2 cache clean, with none of the work's data in it.
    """
    other = torch.ones(FLUSH_BYTES // 4, device="cuda")
    spans = [
        [torch.cuda.Event(enable_timing=True, external=True) for _ in range(2)]
        for _ in range(SAMPLES_IN_GRAPH)
    ]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for start, end in spans:
            other.sum()
            start.record()
            work()
            end.record()

    def sample(duration: float) -> list[float]:
        seconds: list[float] = []
        deadline = time.monotonic() + duration
        while time.monotonic() < deadline:
            graph.replay()
            torch.cuda.synchronize()
            seconds += [start.elapsed_time(end) / 1e3 for start, end in spans]
        return seconds

    sample(WARM_UP_SECONDS)
    return statistics.median(sample(budget))


def loop_seconds(work: Callable[[], object], budget: float) -> float:
    """The wall time of one pass among many, replayed from a CUDA graph with the caches warm."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(PASSES_IN_GRAPH):
            work()

    def sample() -> float:
        start, passes = time.monotonic(), 0
        while time.monotonic() < start + budget:
            graph.replay()
            torch.cuda.synchronize()
            passes += PASSES_IN_GRAPH
        return (time.monotonic() - start) / passes

    return min(sample(), sample())


def copy_seconds(traffic_bytes: int, budget: float) -> float:
    """The time of a copy that reads and writes this much in all."""
    source = torch.rand(traffic_bytes // 8, device="cuda")
    target = torch.empty_like(source)
    return torch_seconds(lambda: target.copy_(source), budget)


def idle_seconds(budget: float) -> float:
    """What the clock shows for a kernel that writes one number."""
    number = torch.ones(1, device="cuda")
    return torch_seconds(number.zero_, budget)
