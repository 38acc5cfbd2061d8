"""A Slang function as a torch.autograd.Function."""

from collections.abc import Mapping
from typing import Any

import torch

from ._errors import Error
from ._function import Function, Mapped


def _differentials(mapped: Mapped) -> dict[int, str]:
    """The name of each parameter's differential, where it has one."""
    return {each.parameter: each.name for each in mapped.arguments if each.is_differential}


def _detach(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value.detach() if isinstance(value, torch.Tensor) else value
        for name, value in values.items()
        if value is not None
    }


def autograd_function(function: Function) -> "type[torch.autograd.Function]":
    plain, backward = function._mapped(None), function._mapped("backward")
    inputs = [each for each in plain.arguments if each.is_input]
    outputs = function._outputs()
    differentials = _differentials(backward)
    for each in outputs:
        if each.element is not None and each.element.base.fields:
            raise Error(f"'{each.name}' is a struct, which no tensor can hold")

    def forward(ctx: Any, *values: Any) -> Any:
        given = function._name(values, {})
        tensors = {name: value for name, value in given.items() if isinstance(value, torch.Tensor)}
        for each in inputs:
            value = given.get(each.name)
            parts = value.values() if isinstance(value, Mapping) else ()
            if any(getattr(part, "requires_grad", False) for part in parts):
                raise Error(f"no gradient reaches the fields of '{each.name}'; pass them apart")
            if each.element is None and getattr(value, "requires_grad", False):
                raise Error(f"no gradient reaches '{each.name}', which all calls share; detach it")
        ctx.others = {name: value for name, value in given.items() if name not in tensors}
        ctx.names, ctx.count = list(tensors), len(values)
        ctx.save_for_backward(*tensors.values())
        made = plain(_detach(given))
        results = [torch.from_numpy(made[each.name]) for each in outputs]
        pairs = zip(outputs, results, strict=True)
        ctx.mark_non_differentiable(
            *(y for each, y in pairs if each.parameter not in differentials)
        )
        return results[0] if len(results) == 1 else tuple(results)

    def gradients(ctx: Any, *seeds: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        tensors = dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        given = ctx.others | tensors
        for each, seed in zip(outputs, seeds, strict=True):
            if each.parameter in differentials:
                given[differentials[each.parameter]] = seed
        made = backward(_detach(given))
        # Each call has a gradient of its own, so those of a broadcast input are still to be summed.
        return tuple(
            torch.from_numpy(made[differentials[each.parameter]]).sum_to_size(
                tensors[each.name].shape
            )
            if needed and each.parameter in differentials
            else None
            for each, needed in zip(inputs[: ctx.count], ctx.needs_input_grad, strict=True)
        )

    once = torch.autograd.function.once_differentiable(gradients)
    members = {"forward": staticmethod(forward), "backward": staticmethod(once)}
    return type(function.name, (torch.autograd.Function,), members)
