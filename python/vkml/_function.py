"""Plain Slang functions, mapped over arrays as NumPy's ufuncs are."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import HostArray, view
from ._calls import Kernel, dispatch_keys, locate
from ._command import report
from ._device import Buffer, Device
from ._errors import Error

if TYPE_CHECKING:
    import torch

# A bool has 32 bits in a buffer.
_SCALARS = {
    "bool": "u4",
    **{
        f"{kind}{8 * size}": f"{kind}{size}"
        for kind in "fiu"
        for size in (1, 2, 4, 8)
        if (kind, size) != ("f", 1)
    },
}


class Argument(NamedTuple):
    """A parameter of the function, its result, or the differential of one."""

    name: str
    parameter: int
    is_differential: bool
    is_input: bool
    is_output: bool
    element: np.dtype[Any] | None  # of each call's own value; None if all calls share it
    is_bool: bool


def _dtype_of(kind: Mapping[str, Any], name: str) -> np.dtype[Any]:
    """From reflection. Under the scalar layout nothing but a struct has padding."""
    if kind["kind"] == "struct":
        fields = kind["fields"]
        return np.dtype(
            {
                "names": [field["name"] for field in fields],
                "formats": [_dtype_of(field["type"], name) for field in fields],
                "offsets": [field["offset"] for field in fields],
                "itemsize": kind.get("stride", kind["size"]),
            }
        )
    if "element" in kind:
        inner = _dtype_of(kind["element"] | _stride(kind), name)
        return np.dtype((inner.base, (kind["count"], *inner.shape)))
    if kind.get("dtype") not in _SCALARS:
        raise Error(f"'{name}' holds {kind['name']}, for which NumPy has no type")
    return np.dtype(_SCALARS[kind["dtype"]])


def _stride(container: Mapping[str, Any]) -> dict[str, int]:
    return {"stride": container["stride"]} if container["element"]["kind"] == "struct" else {}


def _read_arguments(kernel: Mapping[str, Any]) -> list[Argument]:
    arguments = []
    fields = kernel["parameters"]["element"]["fields"][1:]
    for about, field in zip(kernel["arguments"], fields, strict=True):
        name, kind, element = about["name"], field["type"], None
        if about["mapped"]:
            element = _dtype_of(kind["element"] | _stride(kind), name)
            while "element" in kind:
                kind = kind["element"]
        is_bool = kind.get("dtype") == "bool"
        facts = about["parameter"], about["differential"], about["in"], about["out"]
        arguments.append(Argument(name, *facts, element, is_bool))
    return arguments


def _convert(value: Any, element: np.dtype[Any], name: str) -> NDArray[Any]:
    """An array of the element's scalars. Only Python's own numbers may change their type."""
    if element.fields and isinstance(value, Mapping):
        if set(value) != set(element.fields):
            raise Error(f"'{name}' has the fields {', '.join(element.fields)}")
        parts = {key: _convert(value[key], element[key], f"{name}.{key}") for key in value}
        calls = {key: _calls_of(parts[key].shape, element[key], f"{name}.{key}") for key in value}
        packed = np.zeros(_broadcast(calls), element)
        for key, part in parts.items():
            packed[key] = part
        return packed
    host = None if isinstance(value, np.generic) else view(value, f"'{name}'")
    if host is None:
        given = np.asarray(value)
        if (
            given.dtype.kind not in ("biuf" if element.base.kind == "f" else "biu")
            or element.base.fields
        ):
            raise Error(f"'{name}' takes {element.base}, not {value!r}")
        converted = given.astype(element.base)
        if element.base.kind != "f" and (converted != given).any():
            raise Error(f"'{name}' takes {element.base}, which cannot hold {value!r}")
        return converted
    values = host.values
    if host.dtype == "bool" and element.base == np.uint32:
        return values.astype(np.uint32)
    if values.dtype != element.base or host.dtype not in (values.dtype.name, "bytes"):
        found = values.dtype if host.dtype == "bytes" else host.dtype
        raise Error(f"'{name}' takes {element.base}, not {found}")
    return values


def _calls_of(shape: tuple[int, ...], element: np.dtype[Any], name: str) -> tuple[int, ...]:
    """The axes of an array that lie before those of one element."""
    outer = len(shape) - element.ndim
    if outer < 0 or shape[outer:] != element.shape:
        raise Error(f"the shape of '{name}' must end in {list(element.shape)}; it is {list(shape)}")
    return shape[:outer]


def _broadcast(calls: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*calls.values())
    except ValueError:
        shapes = ", ".join(f"'{name}' has {list(shape)}" for name, shape in calls.items())
        raise Error(f"the shapes do not broadcast: {shapes}") from None


class Mapped:
    """The kernel of a function or of one of its derivatives."""

    def __init__(self, kernel: Kernel, arguments: list[Argument]) -> None:
        self.kernel, self.arguments = kernel, arguments

    def prepare(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keywords of the kernel's call, and the outputs among them."""
        keywords, calls = dict(given), {}
        mapped = [(each, each.element) for each in self.arguments if each.element is not None]
        for argument, element in mapped:
            name = argument.name
            if argument.is_input and name in given:
                if not isinstance(given[name], Buffer):
                    keywords[name] = _convert(given[name], element, name)
                calls[name] = _calls_of(keywords[name].shape, element, name)
            elif name in given or (argument.is_input and not argument.is_differential):
                raise Error(f"'{name}' is an output" if name in given else f"'{name}' is missing")
        shape = _broadcast(calls)
        stays = any(isinstance(value, Buffer) for value in given.values())
        device = self.kernel._device_for(given) if stays else None
        outputs = {}
        for argument, element in mapped:
            name, whole = argument.name, shape + element.shape
            value = keywords.get(name)
            if argument.is_output:
                home = None if argument.is_bool else device
                outputs[name] = keywords[name] = _make_output(value, whole, element.base, home)
            elif value is not None and math.prod(calls[name]) not in (1, math.prod(shape)):
                if isinstance(value, Buffer):
                    raise Error(f"'{name}' is a vkml.Buffer, and so needs one element or all")
                keywords[name] = np.broadcast_to(value, whole)
        # Structs and bools go as one row of bytes, so the others must then be rows too.
        if any(element.base.fields or argument.is_bool for argument, element in mapped):
            for argument, element in mapped:
                if isinstance(keywords.get(argument.name), np.ndarray):
                    row = keywords[argument.name].reshape(-1, *element.shape)
                    keywords[argument.name] = HostArray(row, "bytes") if argument.is_bool else row
        return keywords, outputs

    def __call__(self, given: Mapping[str, Any]) -> dict[str, Any]:
        keywords, outputs = self.prepare(given)
        self.kernel(**keywords)
        for argument in self.arguments:
            if argument.is_bool and argument.is_output:
                outputs[argument.name] = outputs[argument.name].astype(bool)
        return outputs


def _make_output(
    start: Any, shape: tuple[int, ...], dtype: np.dtype[Any], device: Device | None
) -> NDArray[Any] | Buffer:
    """An `inout` starts as a copy, so that the caller's array stays as it is."""
    if start is None:
        return Buffer.zeros(shape, dtype, device=device) if device else np.zeros(shape, dtype)
    values = np.broadcast_to(np.asarray(start), shape).copy()
    return Buffer(values, device=device) if device else values


class Function:
    """A plain function. A call maps it over its arguments, which broadcast as in NumPy.

    It returns the result and then each `out` and `inout` parameter, or the only one of those. If
    any argument is a vkml.Buffer, so are they.
    """

    __module__ = "vkml"

    def __init__(
        self,
        path: str,
        name: str,
        specialize: Mapping[str, Any],
        options: Mapping[str, Any],
        device: Device | str | int | None,
        check: bool,
    ) -> None:
        self.name = name
        self._path, self._device, self._check = path, device, check
        self._keys = dispatch_keys(path, specialize, {**options, "layout": "scalar"})
        self._flags = {
            "specialize": specialize,
            "define": options.get("defines"),
            "include": [os.path.abspath(folder) for folder in options.get("include", ())],
            "slang_flag": options.get("flags"),
            "fast_math": options.get("fast_math"),
            "scalar_layout": True,
        }
        self._kernels: dict[str | None, Mapped] = {}

    def _mapped(self, derivative: str | None) -> Mapped:
        if derivative not in self._kernels:
            which = {"function": self.name} | ({"derivative": derivative} if derivative else {})
            layout = report("compile", self._path, **which, **self._flags)["kernels"][0]
            kernel = Kernel(self._keys | which, self._device, self._check)
            self._kernels[derivative] = Mapped(kernel, _read_arguments(layout))
        return self._kernels[derivative]

    def _name(self, values: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a call by name."""
        names = [each.name for each in self._mapped(None).arguments if each.is_input]
        if len(values) > len(names):
            raise Error(f"'{self.name}' takes {len(names)} arguments, not {len(values)}")
        if twice := set(names[: len(values)]) & set(keywords):
            raise Error(f"'{twice.pop()}' is given twice")
        return dict(zip(names, values, strict=False)) | dict(keywords)

    def _outputs(self) -> list[Argument]:
        outputs = [each for each in self._mapped(None).arguments if each.is_output]
        return sorted(outputs, key=lambda each: each.name != "result")

    def __call__(self, /, *values: Any, **keywords: Any) -> Any:
        outputs = self._mapped(None)(self._name(values, keywords))
        results = tuple(outputs[each.name] for each in self._outputs())
        return results[0] if len(results) == 1 else results or None

    def bench(self, /, *values: Any, **keywords: Any) -> float:
        """The seconds that this call takes on the device, as `vkml bench` measures them."""
        mapped = self._mapped(None)
        return mapped.kernel.bench(**mapped.prepare(self._name(values, keywords))[0])

    def gradcheck(self, **options: Any) -> str:
        """Holds both derivatives against finite differences, and sums up or raises.

        The keywords are the options of `vkml gradcheck`: `range=["0:1", "x=1:2"]`, `samples=100`.
        """
        flags = {"device": self._mapped(None).kernel._device_for({}), **self._flags, **options}
        return str(report("gradcheck", self._path, self.name, **flags)["tests"][0]["message"])

    def autograd(self) -> "type[torch.autograd.Function]":
        """The function for PyTorch, with Slang's derivatives: `f.autograd().apply(x, y)`."""
        from ._torch import autograd_function

        return autograd_function(self)


def function(
    path: str | os.PathLike[str],
    name: str,
    *,
    specialize: Mapping[str, Any] | None = None,
    device: Device | str | int | None = None,
    check: bool = False,
    **options: Any,
) -> Function:
    """A plain function of a Slang file, which is compiled at its first call.

    The keywords are those of `vkml.kernel`, less the two layouts.
    """
    if unknown := set(options) - {"include", "defines", "fast_math", "flags"}:
        raise Error(f"a function has no option '{unknown.pop()}'")
    return Function(locate(path), name, specialize or {}, options, device, check)
