"""Calls of every public name, as source text, with wrong arguments put in.

The names and their parameters are found by introspection. Each call starts from
arguments that work, so that a wrong one gets past the checks of the others.
"""

import inspect
import itertools
import random
import zlib
from typing import NamedTuple

import numpy as np

import cxarray as cx

# Each is made afresh for a call that mentions it. `xp` is cxarray or NumPy.
OPERANDS = {
    "m": "xp.asarray([[4.0, 1, 0], [1, 3, 1], [0, 1, 2]])",
    "v": "xp.asarray([0.25, 0.5, 0.75])",
    "i": "xp.asarray([2, 0, 1])",
    "t": "xp.arange(27.0).reshape(3, 3, 3)",
    "rng": "xp.random.default_rng(0)",
    "saved": "np.save('data.npy', np.eye(3)) or 'data.npy'",
    "written": "open('data.txt', 'w').write('1 2\\n3 4\\n') and 'data.txt'",
    "loop": "(lambda items: items.extend([items, items]) or items)([])",
}

WRONG_TYPES = [
    *("None", "'text'", "b'ab'", "object()", "{}", "{1: 2}", "...", "slice(1)"),
    *("abs", "float", "True", "1.5", "1j", "[None]", "['text']", "[[1], [2, 3]]"),
    *("loop", "np.array(['text'])", "m * 1j", "i > 0", "i.astype('u1')"),
]
WRONG_SHAPES = [
    *("()", "[]", "[[]]", "v[:0]", "m[:0]", "m[:, :0]", "v[0]", "v[0, ...]", "v[:2]"),
    *("m[:2]", "t", "i[None]", "v.reshape([1] * 63 + [3])", "(1,) * 65"),
]
WRONG_NUMBERS = [
    *("0", "-1", "5", "-5", "(0, 0)", "(0, 5)", "(-5, 1)", "[0.5, 1]", "-i"),
    *("np.nan", "np.inf", "-np.inf", "v * np.nan", "m * np.inf"),
]
HUGE = [
    *("2**31", "2**62", "2**63 - 1", "2**63", "-(2**63)", "2**64", "10**400", "1e300"),
    *("(2**31, 2**31)", "(2**62, 2**62)", "(0, 2**62)", "[2**62] * 3", "i * 2**61"),
    "xp.broadcast_to(1, 2**59)",
    "xp.broadcast_to(0.5, (2**29, 2**29))",
    "xp.broadcast_to(v, (2**31, 3))",
    "xp.zeros((2**59, 0), int)",
    "xp.zeros((0, 2**31))",
    "xp.arange(2**40)",
]
WRONG = WRONG_TYPES + WRONG_SHAPES + WRONG_NUMBERS + HUGE

# What to try for a required parameter: first by its name, and then anything.
LIKELY = {
    "axis axis1 axis2 source destination": ["0"],
    "axes": ["(0, 1)"],
    "dtype storage compute": ["'f4'"],
    "shape new_shape dims dimensions window_shape": ["(3, 3)"],
    "f fn fun func func1d function pyfunc": ["(lambda x, *_: (x * x).sum())"],
    "decode encode": ["(lambda x: x)"],
    "mask_func": ["xp.triu"],
    "file fname fid": ["saved", "written"],
    "primals tangents": ["(m,)"],
    "arrays tup condlist choicelist": ["[m, m]", "[m > 1, m > 2]"],
    "lu_and_piv": ["(m, i)"],
    "operands": ["'ij,jk', m, m"],
    "buffer": ["bytes(24)"],
    "name": ["'name'"],
    "n N M deg k kth": ["2"],
    "q": ["0.5"],
    "start_or_stop args": ["2"],
    "string": ["'1 2', sep=' '"],
    "multi_index": ["(i, i)"],
    "device": ["'cpu'"],
    "key indices": ["i"],
}
ANY = ["m", "v", "i", "2", "m > 1", "0.5", "i.astype('u1')", "[v, v]", "'f4'"]
MOST_TRIALS = 100
PAIR = "  # Two are wrong."

CALL_KEYWORDS = "out=0, where=0, dtype=0, casting=0, order=0, signature=0"
# Introspection cannot see the parameters of these.
UFUNC_METHODS = {
    "reduce": "array, axis=0, dtype=0, out=0, keepdims=0, initial=0, where=0",
    "accumulate": "array, axis=0, dtype=0, out=0",
    "reduceat": "array, indices, axis=0, dtype=0, out=0",
    "outer": "A, B, /, out=0",
    "at": "a, indices, b, /",
}
# All ufuncs share their keywords and methods.
TYPICAL_UFUNCS = ["add", "maximum", "power", "logical_or", "exp", "divmod", "matmul"]
# What `**keywords` stands for.
KEYWORDS = {
    "xp.options": "device threads eager deterministic fallback",
    "xp.set_options": "device threads eager deterministic fallback",
    "xp.einsum": "dtype order casting",
}
STATEMENTS = [
    *("m[{}]", "m[0, {}]", "m[{}:]", "m[::{}]", "m[i, {}]", "m.flat[{}]"),
    *("m[{}] = 1", "m[i] = {}", "m[m > 1] = {}", "m.flat[{}] = 1", "m.flat[i] = {}"),
    *("xp.r_[{}]", "xp.c_[v, {}]", "xp.r_[0:{}]", "xp.mgrid[0:{}]", "xp.ogrid[0:1:{}]"),
    *("format(v[0], {})", "i.choose({})", "v.searchsorted({})", "xp.dsplit(t, {})"),
    *("xp.arange(0, {})", "xp.arange(0, 9, {})", "xp.vjp(xp.sin, m)[1]({})"),
    *("xp.grad(xp.sum)({})", "xp.vmap(xp.sin)({})", "xp.vectorize(abs)({})"),
    *("xp.associative_scan(xp.add, {})", "xp.apply_over_axes(xp.sum, m, {})"),
    *(f"xp.pad(m, {{}}, {mode!r})" for mode in ("edge", "wrap", "reflect", "mean")),
]
MODULES = ["", "fft", "linalg", "random", "special", "emath", "testing"]
MODULES += ["lib.stride_tricks"]
OBJECTS = ["m", "v[0]", "m.flat", "rng", "xp.poly1d(v)"]
# Only Python calls these, and always with the right arguments.
PYTHONS_OWN = {*dir(object), "__class_getitem__", "__getattr__"}
PYTHONS_OWN |= {"__array_function__", "__array_ufunc__", "__bytes__"}
PYTHONS_OWN |= {"__dask_tokenize__"}
PYTHONS_OWN -= {"__eq__", "__lt__", "__repr__", "__reduce__"}

_MAKERS = {name: compile(text, name, "eval") for name, text in OPERANDS.items()}


def evaluate(source, xp):
    """Run an expression or an assignment on fresh operands."""
    names = {"xp": xp, "np": np}
    try:
        code = compile(source, "<call>", "eval")
    except SyntaxError:
        code = compile(source, "<call>", "exec")
    for name in OPERANDS.keys() & code.co_names:
        names[name] = eval(_MAKERS[name], names)
    return eval(code, names)


class Function(NamedTuple):
    """A callable's source, and the names of its parameters."""

    source: str
    required: list[str]
    optional: list[str]  # One that starts with "*" goes by position.

    def call(self, arguments):
        by_position = [name for name in arguments if name not in self.optional]
        by_position += [name for name in arguments if name[0] == "*"]
        texts = [arguments[name] for name in dict.fromkeys(by_position)]
        texts += [
            f"{k}={text}" for k, text in arguments.items() if k not in by_position
        ]
        return f"{self.source}({', '.join(texts)})"

    def trials(self):
        """Give sets of the required arguments, the likeliest to work first."""
        choices = [
            [x for names, xs in LIKELY.items() if name in names.split() for x in xs]
            + ANY
            for name in self.required
        ]
        ranks = itertools.product(range(len(ANY)), repeat=min(len(choices), 4))
        for rank in sorted(ranks, key=sum)[:MOST_TRIALS]:
            picks = itertools.zip_longest(choices, rank, fillvalue=0)
            yield dict(zip(self.required, (xs[k] for xs, k in picks), strict=True))

    def wrong_calls(self, arguments, seed):
        """Give each parameter each wrong value, and then some pairs of them."""
        names = self.required + self.optional
        for name, value in itertools.product(names, WRONG):
            yield self.call({**arguments, name: value})
        rng = random.Random(zlib.crc32(self.source.encode(), seed))
        for _ in range(len(WRONG) * (len(names) > 1)):
            pair = zip(rng.sample(names, 2), rng.choices(WRONG, k=2), strict=True)
            yield self.call({**arguments, **dict(pair)}) + PAIR


def _function(source, target):
    if isinstance(target, cx.ufunc):
        operands = ", ".join(f"x{k}" for k in range(target.nin))
        keywords = CALL_KEYWORDS * (target.__name__ in TYPICAL_UFUNCS)
        target = eval(f"lambda {operands}, {keywords}: 0")
    try:
        parameters = inspect.signature(target).parameters.values()
    except ValueError:
        return Function(source, [], ["*argument"])
    required, optional = [], KEYWORDS.get(source, "").split()
    for each in parameters:
        if each.kind is each.VAR_KEYWORD:
            continue
        if each.kind is each.VAR_POSITIONAL and required:
            optional.append(f"*{each.name}")
        elif each.default is each.empty and each.kind is not each.KEYWORD_ONLY:
            required.append(each.name)
        else:
            optional.append("*" * (each.kind is each.POSITIONAL_ONLY) + each.name)
    return Function(source, required, optional)


def _is_ours(target):
    home = getattr(target, "__module__", None) or "cxarray"
    return callable(target) and home.startswith("cxarray")


def _members():
    """Give the source of each name of a module, and of each attribute of an object."""
    for module in MODULES:
        prefix = f"xp.{module}".rstrip(".")
        names = {*evaluate(prefix, cx).__all__, *(["eval"] * (not module))}
        yield from (f"{prefix}.{name}" for name in sorted(names))
    for source in OBJECTS:
        for name in dir(evaluate(source, cx)):
            if name not in PYTHONS_OWN and (name[0] != "_" or name.endswith("__")):
                yield f"{source}.{name}"


def public_names():
    """List every function, and every statement that has a `{}` for a wrong value."""
    functions, statements = {}, list(STATEMENTS)
    for source in _members():
        try:
            target = evaluate(source, cx)
        except (AttributeError, ValueError):  # Such as `ctypes`, and a scalar's `mT`.
            target = None
        owner, _, name = source.rpartition(".")
        if _is_ours(target):
            # An alias, or a method that is inherited, is called only once.
            code = getattr(type(evaluate(owner, cx)), name, target)
            functions.setdefault(id(code), (code, _function(source, target)))
        elif not callable(target) and owner in OBJECTS and name[0] != "_":
            statements.append(f"{source} = {{}}")
    functions = [function for _, function in functions.values()]
    for name in sorted(vars(cx.ndarray).keys() - PYTHONS_OWN - {"__array_priority__"}):
        call = "()" * callable(getattr(cx.ndarray, name))
        statements.append(f"xp.asarray({{}}).{name}{call}")
    for name, method in itertools.product(TYPICAL_UFUNCS, UFUNC_METHODS):
        stand_in = eval(f"lambda {UFUNC_METHODS[method]}: 0")
        functions.append(_function(f"xp.{name}.{method}", stand_in))
    return functions, statements
