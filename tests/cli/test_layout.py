"""Random nested types and values go through a real kernel, field by field, and must come back.

The kernel reads every scalar of every parameter into a flat list of doubles, and writes every
scalar of its outputs from one. So a wrong offset or stride shows, whichever way it is wrong.
VKML_LAYOUT_SEEDS=N tries N seeds for each layout in place of one.
"""

import os
import random
from dataclasses import dataclass

import pytest

FLOATS = ["half", "float", "double"]
INTEGERS = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int", "uint", "int64_t", "uint64_t"]
ENUMS = {"Small": "uint8_t", "Wide": "int"}
CASES = {"A": 0, "B": 3, "C": 100}

LAYOUTS = {
    "default": {},
    "scalar": {"layout": "scalar"},
    "column": {"matrix_layout": "column"},
    "scalar-column": {"layout": "scalar", "matrix_layout": "column"},
    "c": {"flags": ["-fvk-use-c-layout"]},
}


@dataclass
class Type:
    name: str
    kind: str  # "scalar", "items" or "struct"
    element: "Type | None" = None
    count: int = 0
    fields: tuple = ()

    def value(self, rng):
        """A value as a job writes it."""
        if self.kind == "items":
            return [self.element.value(rng) for _ in range(self.count)]
        if self.kind == "struct":
            return {name: field.value(rng) for name, field in self.fields}
        if self.name in ENUMS:
            return rng.choice(list(CASES))
        if self.name == "bool":
            return rng.random() < 0.5
        if self.name in FLOATS:
            return rng.randint(-1000, 1000) / 4
        return rng.randint(0 if self.name.startswith("u") else -127, 127)

    def leaves(self, path, value):
        """Each scalar as (its expression, its type, its number)."""
        if self.kind == "items":
            for i, item in enumerate(value):
                yield from self.element.leaves(f"{path}[{i}]", item)
        elif self.kind == "struct":
            for name, field in self.fields:
                yield from field.leaves(f"{path}.{name}", value[name])
        else:
            yield path, self.name, float(CASES.get(value, value))


def items(name, element, count):
    return Type(name, "items", element, count)


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        cases = ", ".join(f"{name} = {value}" for name, value in CASES.items())
        self.source = [f"enum {name} : {tag} {{ {cases} }};" for name, tag in ENUMS.items()]

    def simple(self):
        rng = self.rng
        shape = rng.choice(["scalar", "scalar", "vector", "vector", "matrix"])
        if shape == "scalar":
            return Type(rng.choice([*FLOATS, *INTEGERS, *ENUMS, "bool"]), "scalar")
        names = [*FLOATS, "float", "int"] if shape == "matrix" else [*FLOATS, *INTEGERS, "bool"]
        scalar = Type(rng.choice(names), "scalar")
        rows, columns = rng.randint(2, 4), rng.randint(2, 4)
        vector = items(f"vector<{scalar.name}, {columns}>", scalar, columns)
        if shape == "vector":
            return vector
        return items(f"matrix<{scalar.name}, {rows}, {columns}>", vector, rows)

    def bare(self):
        """Slang makes invalid SPIR-V of a buffer of bool vectors."""
        made = self.simple()
        return self.bare() if made.name.startswith("vector<bool") else made

    def any(self, depth):
        shape = self.rng.choice(["simple", "simple", "array", "struct"]) if depth else "simple"
        if shape == "array":
            element, count = self.any(depth - 1), self.rng.randint(1, 3)
            return items(f"Array<{element.name}, {count}>", element, count)
        return (
            self.struct(depth - 1, self.rng.randint(1, 3)) if shape == "struct" else self.simple()
        )

    def struct(self, depth, count):
        fields = tuple((f"f{i}", self.any(depth)) for i in range(count))
        name = f"S{len(self.source)}"
        lines = []
        for field_name, field in fields:
            orders = (
                ["", "row_major ", "column_major "] if field.name.startswith("matrix") else [""]
            )
            lines.append(f"{self.rng.choice(orders)}{field.name} {field_name};")
        self.source.append(f"struct {name} {{ {' '.join(lines)} }};")
        return Type(name, "struct", fields=fields)

    def bounded(self, depth, count, most_scalars):
        while True:
            mark = len(self.source)
            made = self.struct(depth, count)
            if len(list(made.leaves("", made.value(self.rng)))) <= most_scalars:
                return made
            del self.source[mark:]


def widen(name, expression):
    return f"double(int({expression}))" if name in (*ENUMS, "bool") else f"double({expression})"


def narrow(name, expression):
    """Slang makes invalid SPIR-V of a direct cast between bool and double."""
    return f"{name}(int({expression}))" if name in (*ENUMS, "bool") else f"{name}({expression})"


def make_job(seed):
    """The kernel's source, and a job that checks it."""
    g = Generator(seed)
    declarations, parameters, args, buffers, expect = [], [], {}, {}, {}
    reads, writes = [], []

    def read(type_, path):
        value = type_.value(g.rng)
        reads.extend(type_.leaves(path, value))
        return value

    def written(type_, path):
        value = type_.value(g.rng)
        writes.extend(type_.leaves(path, value))
        return value

    for name, spelling in [
        ("constants", "ConstantBuffer<{}>"),
        ("block", "ParameterBlock<{}>"),
        ("plain", "uniform {}"),
    ]:
        type_ = g.bounded(2, 5, 50)
        declarations.append(f"{spelling.format(type_.name)} {name};")
        args[name] = read(type_, name)

    # One type under every layout that a buffer can have, and a bare one for strides.
    shared = g.bounded(2, 4, 36)
    for suffix, type_ in [("", shared), ("_bare", g.bare())]:
        for name, spelling, fill in [
            ("input", "StructuredBuffer<{}>", read),
            ("pointed", "uniform Ptr<{}>", read),
            ("output", "RWStructuredBuffer<{}>", written),
            ("stored", "uniform Ptr<{}>", written),
        ]:
            name += suffix
            declarations.append(f"{spelling.format(type_.name)} {name};")
            data = [fill(type_, f"{name}[{i}]") for i in range(2)]
            if type_.name in ENUMS:
                data = [CASES[case] for case in data]
            if fill is read:
                buffers[name] = {"data": data}
            else:
                buffers[name], expect[name] = {"shape": 2}, {"data": data}

    far = g.bounded(1, 3, 16)
    declarations.append(
        f"struct Link {{ half tag; {far.name}* to; }}; StructuredBuffer<Link> links;"
    )
    buffers["far"] = {"data": [read(far, f"links[1].to[{i}]") for i in range(2)]}
    buffers["links"] = {"data": [{"tag": 0, "to": None}, {"tag": 1, "to": "far"}]}

    pushed = g.bounded(1, 3, 8)
    parameters.append(f"uniform {pushed.name} pushed")
    args["pushed"] = read(pushed, "pushed")

    body = [f"seen[{i}] = {widen(name, path)};" for i, (path, name, _) in enumerate(reads)]
    body += [f"{path} = {narrow(name, f'given[{i}]')};" for i, (path, name, _) in enumerate(writes)]
    source = "\n".join(
        [
            *g.source,
            *declarations,
            "RWStructuredBuffer<double> seen; StructuredBuffer<double> given;",
            f"[numthreads(1, 1, 1)] void main({', '.join(parameters)}) {{",
            *body,
            "}",
        ]
    )
    buffers |= {"seen": {"shape": len(reads)}, "given": [number for *_, number in writes]}
    expect["seen"] = {"data": [number for *_, number in reads], "atol": 0, "rtol": 0}
    job = {"kernel": "k.slang", "threads": 1, "buffers": buffers, "args": args, "expect": expect}
    return source, job


@pytest.mark.parametrize("seed", range(int(os.environ.get("VKML_LAYOUT_SEEDS", "1"))))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_come_back(vkml, layout, seed):
    source, job = make_job(f"{layout} {seed}")
    vkml.write("k.slang", source)
    result = vkml.run_job(job | {"compile": LAYOUTS[layout]})
    if result.code == 77:
        pytest.skip(result.text)
    assert result.code == 0, f"{vkml.dir}\n{result.text}"


def test_globals_of_one_name_get_their_own_arguments(vkml):
    vkml.write("other.slang", "uniform int x; public int others() { return x; }")
    vkml.write(
        "k.slang",
        """
        import other;
        namespace a { uniform int x; RWStructuredBuffer<int> y; }
        namespace b.c { uniform int x; RWStructuredBuffer<int> y; }
        [numthreads(1, 1, 1)] void main() { a.y[0] = a.x; b.c.y[0] = 10 * b.c.x + others(); }
        """,
    )
    job = {
        "kernel": "k.slang",
        "threads": 1,
        "buffers": {"first": {"shape": 1}, "second": {"shape": 1}},
        "args": {"a.x": 1, "b.c.x": 2, "other.x": 3, "a.y": "first", "b.c.y": "second"},
        "expect": {"first": [1], "second": [23]},
    }
    vkml.run_job(job, code=0)
    assert "has no 'x'" in vkml.run_job(job | {"args": job["args"] | {"x": 1}}, code=2).text
    vkml("init", "k.slang", "-o", "made.json", code=0)
    vkml("run", "made.json", code=0)


@pytest.mark.parametrize("length", [0, 2])
def test_the_fields_around_an_array_of_link_time_length(vkml, length):
    """Without the array, the struct has fewer members in the SPIR-V than in reflection."""
    vkml.write(
        "k.slang",
        """
        extern static const int N;
        struct Padded { double wide; float narrow; };
        struct Record { Padded first; float loose[N]; float last; };
        [numthreads(1, 1, 1)] void main(uniform Record* x, RWStructuredBuffer<float> y)
        {
            y[0] = x[1].first.narrow;
            y[1] = x[1].last;
        }
        """,
    )
    record = {"first": {"wide": 1, "narrow": 2}, "loose": [9] * length}
    job = {
        "kernel": "k.slang",
        "threads": 1,
        "specialize": {"N": length},
        "args": {"x": {"data": [record | {"last": 3}, record | {"last": 4}]}, "y": {"shape": 2}},
        "expect": {"y": [2, 4]},
    }
    vkml.run_job(job, code=0)
