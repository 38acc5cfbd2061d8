"""Pieces of jobs, for the tests of the job format."""

from pathlib import Path

KERNEL = str(Path(__file__).parent / "kernels/job.slang")


def dispatch(entry, **args):
    return {"kernel": KERNEL, "entry": entry, "groups": 1, "args": args}


def copy(x, y, n, element="float"):
    """A step that copies `n` elements."""
    step = {"kernel": KERNEL, "entry": "copy", "specialize": {"T": element}, "threads": n}
    return step | {"args": {"n": n, "x": x, "y": y}}


def add(amount, total="total"):
    return dispatch("add", amount=amount, total=total)


def holding(dtype, data, expectation):
    """A job that only holds values against an expectation."""
    buffers = {"y": {"dtype": dtype, "data": data}}
    return {"buffers": buffers, "steps": [], "expect": {"y": expectation}}
