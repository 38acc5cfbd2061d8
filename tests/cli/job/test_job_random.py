"""Loops and calls are bound once and patched on each pass. Random jobs of them must do what a plain
interpreter does. VKML_RANDOM_KERNELS says how many."""

import os
import random
import re

import numpy as np
import pytest
from jobs import add, dispatch

MODULUS = 10007  # of the kernel `mix`


class Writer:
    """Writes jobs whose strings mean the same to Python. No value is below zero, and no buffer or
    slice is empty. `names` are the numbers in scope, and `buffers` the buffers."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pick = self.rng.choice

    def number(self, names, depth=2):
        if not depth or self.rng.random() < 0.25:
            return self.pick([*names * 3, str(self.rng.randrange(5))])
        forms = ["({} + {})", "({} * {} % 11)", "({} % ({} + 1))", "min({}, {})", "abs({} - {})"]
        form = self.pick([*forms, "(0 + ({} < {}))", "[{}, 2][{} % 2]"])
        return form.format(self.number(names, depth - 1), self.number(names, depth - 1))

    def buffer(self, names):
        a, b = self.number(names), self.number(names)
        sized = [{"fill": a}, {"fill": 4}, {"range": [a, 1]}]
        fixed = [{"data": [a, b]}, {"data": f"[{a}, 2]"}, {"shape": 2, "fill": a}]
        return {"dtype": "i32"} | self.pick(
            [*fixed, *({"shape": f"1 + {b} % 3"} | s for s in sized)]
        )

    def view(self, names, buffers):
        name, other, n = self.pick(buffers), self.pick(buffers), self.number(names)
        slices = [f"{name}[{n} % size({name}):]", f"{name}[:1 + {n} % size({name})]"]
        return self.pick([name, f"${{['{name}', '{other}'][{n} % 2]}}", *slices])

    def call(self, names, buffers, callee):
        a, b = self.number(names), self.number(names)
        params = {
            "p": f"${{{a}}}",
            "pair": [f"${{{b}}}", 3],
            "way": f"${{['one', 'two'][{b} % 2]}}",
        }
        args = {name: self.view(names, buffers) for name in ("extra", "u")}
        params, args = ({k: v for k, v in it.items() if self.pick([0, 1])} for it in (params, args))
        args |= {"x": self.view(names, buffers), "total": "total"}
        return {"job": callee, "params": params, "args": args}

    def step(self, names, buffers, callees, others):
        view, n = self.view(names, buffers), self.number(names)
        source = self.pick(buffers)
        kind = self.pick(["plain", "plain", "call" if callees else "plain", "loop"])
        if kind == "call":
            return self.call(names, buffers, self.pick(callees))
        if kind == "loop" and "j" not in names:
            counter = "j" if "i" in names else "i"
            body = self.steps([*names, counter, counter], buffers, callees, others)
            loop = {"repeat": self.pick([3, f"{n} % 4"]), "as": counter, "steps": body}
            return loop | self.pick([{}, {}, {"until": "total[1]"}])
        return self.pick(
            [
                dispatch("mix", x=view, n=f"size({view})", total="total"),
                dispatch("mix", x=self.buffer(names), n=1, total="total"),
                dispatch("follow", links=[{"target": view}], total="total"),
                add(n, view),
                {"fill": {self.pick([view, "total[1:]"]): n}},
                {"copy": {"from": f"{source}[{n} % size({source})]", "to": "total[1:]"}},
                dispatch("mix", x="total[1:]", n=1, total="total"),
                *others,
            ]
        )

    def steps(self, names, buffers, callees, others=()):
        return [
            self.step(names, buffers, callees, others)
            | self.pick([{}, {}, {}, {"if": self.number(names)}])
            for _ in range(self.rng.randrange(1, 4))
        ]

    def callee(self, callees):
        given = ["p", "pair[0]", "size(x)", "size(extra)"]
        names, buffers = [*given, "r"], ["x", "u", "w"]
        table = [dispatch("follow", links="table", total="total")]
        one = {"when": f"{self.number(given)} % 2", "let": {"r": self.number(given)}}
        ways = {
            "one": one | {"steps": self.steps(names, buffers, callees, table)},
            "two": {"steps": self.steps(names, buffers, callees)},
        }
        links = [{"target": self.view(names, buffers)}]
        blank = {"dtype": "i32", "shape": f"size(x) + {self.number(names)}"}
        first = [{"fill": {"blank": "r"}}, {"copy": {"from": "x", "to": "blank[-size(x):]"}}]
        last = dispatch("mix", x="blank", n="size(blank)", total="total")
        steps = self.steps(names, buffers, callees, [*table, {"variant": "way"}] * 2)
        return {
            "takes": {"x": {"dtype": "i32"}, "total": {}, "extra": {"optional": True}},
            "params": {"p": 1, "pair": [1, 2]},
            "let": {"r": self.number(given)},
            "buffers": {
                "u": self.buffer(names),
                "w": self.buffer(names),
                "table": links,
                "blank": blank,
            },
            "variants": {"way": ways},
            "steps": [*first, *steps, last],
        }


class Call:
    """The plain interpreter, for one call of a job."""

    def __init__(self, jobs, path, given):
        self.jobs, self.job = jobs, jobs[path]
        self.names = {"size": len, "extra": [], **self.job.get("params", {}), **given}
        lets = self.job.get("let", {})
        if "variants" in self.job:
            ways = self.job["variants"]["way"]
            first = "one" if self.value(ways["one"]["when"]) else "two"
            self.variant = ways[given.get("way", first)]
            lets = lets | self.variant.get("let", {})
        self.names |= {name: self.value(text) for name, text in lets.items()}
        for name, keys in self.job["buffers"].items():
            self.names.setdefault(name, self.value(keys))

    def value(self, it):
        if isinstance(it, list):
            return [self.value(item) for item in it]
        if isinstance(it, dict):
            return self.value(it["target"]) if "target" in it else self.buffer(it)
        if isinstance(it, str):
            return eval(re.sub(r"\${(.*?)}", lambda m: str(self.value(m[1])), it), self.names)
        return it

    def buffer(self, keys):
        if "data" in keys:
            return np.array(self.value(keys["data"]))
        start, step = self.value(keys.get("range") or [keys.get("fill", 0), 0])
        return start + step * np.arange(self.value(keys["shape"]))

    def param(self, it):
        if isinstance(it, list):
            return [self.param(item) for item in it]
        return self.value(it[2:-1]) if isinstance(it, str) else it

    def dispatch(self, total, x=(), n=0, links=(), amount=0):
        """The kernels `add`, `mix` and `follow`, which their arguments tell apart."""
        total[0] += amount
        for item in x[:n]:
            total[0] = (total[0] * 31 + item + 1) % MODULUS
        for target in links:
            total[0] += target[0]
            target[0] += 1

    def run(self, steps):
        for step in (step for step in steps if self.value(step.get("if", 1))):
            args = {name: self.value(it) for name, it in step.get("args", {}).items()}
            if "entry" in step:
                self.dispatch(**args)
            elif "job" in step:
                params = {name: self.param(it) for name, it in step["params"].items()}
                callee = Call(self.jobs, step["job"], params | args)
                callee.run(callee.job["steps"])
            elif "repeat" in step:
                outer = self.names.get(step["as"])
                for counter in range(self.value(step["repeat"])):
                    self.names[step["as"]] = counter
                    self.run(step["steps"])
                    if self.value(step.get("until", 0)):
                        break
                self.names[step["as"]] = outer
            elif "copy" in step:
                self.value(step["copy"]["to"])[:] = self.value(step["copy"]["from"])
            elif "fill" in step:
                ((view, number),) = step["fill"].items()
                self.value(view)[:] = self.value(number)
            else:
                self.run(self.variant["steps"])


def write_jobs(seed):
    writer = Writer(seed)
    jobs = {"inner.json": writer.callee([]), "outer.json": writer.callee(["inner.json"])}
    names, buffers = ["i"], ["g", "h"]
    body = [writer.call(names, buffers, "outer.json"), *writer.steps(names, buffers, list(jobs))]
    contents = {"total": [1, 0], "g": [1, 3, 5, 7, 9], "h": [9, 10, 11]}
    buffers = {name: {"dtype": "i32", "data": data} for name, data in contents.items()}
    main = {"buffers": buffers, "steps": [{"repeat": 4, "as": "i", "steps": body}]}
    return jobs | {"job.json": main}


@pytest.mark.parametrize("seed", range(int(os.environ.get("VKML_RANDOM_KERNELS", "40"))))
def test_random_jobs_agree_with_python(vkml, seed):
    jobs = write_jobs(seed)
    main = Call(jobs, "job.json", {})
    main.run(main.job["steps"])
    for path, job in jobs.items():
        vkml.write(path, job)
    want = {name: main.names[name] for name in main.job["buffers"]}
    vkml.run_job(main.job | {"expect": want}, code=0)
