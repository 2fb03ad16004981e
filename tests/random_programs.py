"""Draw random programs of views, writes, indexing, ops and reads, as lines of Python.

Each line runs on NumPy as it is drawn, so the next can suit the shapes and values at
hand. An op whose rounding may differ from NumPy's is drawn only for operands on which
it is exact, so that every result can be compared bit for bit.
"""

import math
import random
import warnings

import numpy as np

DTYPES = ["?", "i1", "u1", "i2", "i4", "u4", "i8", "f2", *["f4", "f8", "c8", "c16"] * 2]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan]
SAME_BYTES = {"c8": "f4", "c16": "f8", "f4": "c8", "f8": "c16", "i4": "i2", "i2": "u4"}
MOST_ELEMENTS = 6000


def data(seed, shape, dtype):
    """Give small whole numbers. Half of the inexact arrays have special values too."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind not in "fc":
        return rng.integers(0 if dtype.kind in "bu" else -3, 4, shape).astype(dtype)
    parts = rng.integers(-3, 4, (*shape, 2)).astype(float)
    if seed % 2:
        chosen = rng.random(parts.shape) < 0.1
        parts[chosen] = rng.choice(SPECIAL, chosen.sum())
    if dtype.kind == "c":
        return parts.view(complex)[..., 0].astype(dtype)
    return parts[..., 0].astype(dtype)


def recurrence(xp, a, b, axis):
    if xp is not np:
        return xp.linear_recurrence(a, b, axis)
    h = np.moveaxis(b, axis, 0).copy()
    for t, factor in enumerate(np.moveaxis(a, axis, 0)[1:], 1):
        h[t] += factor * h[t - 1]
    return np.moveaxis(h, 0, axis)


def backwards(xp, x):
    """Reverse the flattened elements, with a kernel of the user's own."""
    if xp is np:
        return x.ravel()[::-1].copy()
    source = "uint i = thread_position_in_grid.x; y[i] = x[x_size - 1 - i];"
    kernel = xp.metal_kernel("backwards", ["x"], ["y"], source)
    return kernel(
        inputs=[x], output_shapes=[(x.size,)], output_dtypes=[x.dtype], grid=x.size
    )[0]


def namespace(xp, read, evaluate):
    """Give the names that a program uses."""
    return {
        "np": np,
        "xp": xp,
        "data": data,
        "recurrence": recurrence,
        "backwards": backwards,
        "read": read,
        "evaluate": evaluate,
        # NumPy does not read every overlapping right side first.
        "first": np.copy if xp is np else lambda value: value,
    }


def is_small_whole(*arrays, finite=False):
    """Tell whether sums of products of these are exact in any order."""
    for array in arrays:
        parts = np.stack([np.real(array), np.imag(array)]).astype(float)
        if finite and not np.isfinite(parts).all():
            return False
        parts = parts[np.isfinite(parts)]
        if (parts != np.round(parts)).any() or (abs(parts) > 30).any():
            return False
    return True


def is_double(*arrays):
    return np.result_type(*arrays, 1.0) in (float, complex)


class Program:
    """Its `lines`, and in `reads` what each call of `read` saw in NumPy.

    With `double_single`, it draws only the float64 arithmetic that is exact in that.
    `given` has further names for its lines to use.
    """

    def __init__(self, seed, length=60, double_single=False, given=None):
        self.double_single = double_single
        self.random = random.Random(seed)
        self.lines, self.reads = [], []
        self.names, self.loans = [], []
        self.scope = namespace(np, lambda x: self.reads.append(np.array(x)), id)
        self.scope.update(given or {})
        self.lengths = self.random.choices([1, 2, 3, 4, 5, 8, 16, 17, 33, 70], k=3)
        self.dtypes = self.random.choices(DTYPES, k=2)
        steps = {
            self.create: 2,
            self.view: 7,
            self.unary: 3,
            self.binary: 7,
            self.rearrange: 4,
            self.reduce: 3,
            self.product: 1,
            self.write: 7,
            self.gather: 2,
            self.scatter: 3,
            self.scan_or_sort: 1.5,
            self.opaque: 2,
            self.observe: 2,
            self.forget: 6,
            self.lend: 0.5,
        }
        while len(self.lines) < length:
            (step,) = self.random.choices(list(steps), steps.values())
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                (step if self.names else self.create)()
        for name in self.random.sample(self.names, len(self.names)) + self.loans:
            self.run(f"read({name})")

    def run(self, line):
        """Keep a line if NumPy accepts it."""
        try:
            exec(line, self.scope)
        except (TypeError, ValueError, IndexError, OverflowError):
            return False
        self.lines.append(line)
        return True

    def define(self, expression):
        name = f"a{len(self.lines)}"
        if not self.run(f"{name} = {expression}"):
            return
        if self.scope[name].size > MOST_ELEMENTS:
            self.lines.pop()
        else:
            self.names.append(name)

    def value(self, expression):
        return eval(expression, self.scope)

    def pick(self):
        """Favour the latest, so that chains grow."""
        back = int(self.random.expovariate(0.4)) % len(self.names)
        return self.names[-1 - back], self.scope[self.names[-1 - back]]

    def window(self, length, count=None):
        """Give a slice of an axis, with `count` elements if that is given."""
        count = self.random.randint(min(length, 1), length) if count is None else count
        step = self.random.choice([1, 1, 1, -1, 2, -2, 3])
        if count == 0:
            return "0:0"
        if (count - 1) * abs(step) >= length:
            step //= abs(step)
        low = self.random.randint(0, length - 1 - (count - 1) * abs(step))
        high = low + (count - 1) * abs(step)
        if step > 0:
            return f"{low}:{high + 1}:{step}"
        return f"{high}:{low - 1 if low else ''}:{step}"

    def index(self, shape):
        items = []
        for length in shape:
            roll = self.random.random()
            if roll < 0.15 and length:
                items.append(str(self.random.randrange(-length, length)))
            else:
                items.append(":" if roll < 0.5 else self.window(length))
            if self.random.random() < 0.08:
                items.append("None")
        return ", ".join([*items, "..."])

    def operand(self, shape):
        """Give an expression that broadcasts to a shape."""
        name, array = self.pick()
        if self.random.random() < 0.15 or array.size == 0:
            return self.random.choice(
                ["2", "-1", "0.5", "-0.0", "1j", "(2-1j)", "True"]
            )
        extra = max(array.ndim - len(shape), 0)
        items = ["0"] * extra
        for have, want in zip(
            array.shape[extra:], shape[extra - array.ndim :], strict=False
        ):
            items.append(self.window(have, want if want <= have else 1))
        return f"{name}[{', '.join([*items, '...'])}]"

    def rounds(self, *arrays):
        """Tell whether double-single might round a sum or product of these."""
        return (
            self.double_single
            and is_double(*arrays)
            and not is_small_whole(*(np.multiply(a, 2.0) for a in arrays))
        )

    def combination(self, left, shape):
        """Give the name of a ufunc that is exact on `left`, and its other operand."""
        right = self.operand(shape)
        values = self.value(left), self.value(right)
        ops = ["equal", "logical_or"]
        is_complex = any(map(np.iscomplexobj, values))
        if not is_complex:
            ops += ["less", "bitwise_xor"]
        if not is_complex and not (self.double_single and is_double(*values)):
            ops += ["divide"]
        if not self.rounds(*values):
            ops += ["add", "add", "subtract"]
            if not is_complex or is_small_whole(*values):
                ops += ["multiply"] * 2
        return self.random.choice(ops), right

    def create(self):
        shape = tuple(self.random.choices(self.lengths, k=self.random.randint(1, 3)))
        dtype = self.random.choice(self.dtypes)
        seed, order = self.random.randrange(1000), self.random.choice("CCF")
        given = f"xp.array(data({seed}, {shape}, '{dtype}'), order='{order}')"
        counted = f"(xp.arange({math.prod(shape)}) % 7).reshape({shape})"
        zeros = f"xp.zeros({shape}, '{dtype}', '{order}')"
        self.define(self.random.choice([given, given, given, counted, zeros]))

    def view(self):
        name, array = self.pick()
        axes = self.random.sample(range(array.ndim), array.ndim)
        shape = [array.shape[axis] for axis in axes]
        other = SAME_BYTES.get(array.dtype.str[1:], array.dtype.str[1:])
        choices = [
            *[f"{name}[{self.index(array.shape)}]"] * 4,
            f"{name}.transpose({axes})",
            f"{name}.reshape({shape})",
            f"{name}.reshape({[*shape[:1], -1]})",
            f"{name}.ravel()",
            f"{name}.real",
            f"{name}.imag",
            f"{name}.view('{other}')",
            f"xp.broadcast_to({name}, {(self.lengths[0], *array.shape)})",
        ]
        if array.ndim:
            self.define(self.random.choice(choices))

    def unary(self):
        name, array = self.pick()
        choices = [
            f"-{name}",
            f"xp.conj({name})",
            f"{name}.copy()",
            f"xp.isnan({name})",
        ]
        if array.dtype.kind != "c":
            choices += [f"abs({name})", f"xp.floor({name})"]
            if not (self.double_single and is_double(array)):
                choices += [f"xp.sqrt({name})"]
        dtype = np.dtype(self.random.choice(DTYPES))
        if dtype.kind in {"f": "bfc", "c": "c"}.get(array.dtype.kind, "biufc"):
            choices += [f"{name}.astype('{dtype}')"] * 2
        self.define(self.random.choice(choices))

    def binary(self):
        name, array = self.pick()
        if self.random.random() < 0.1:
            mask, other = self.operand(array.shape), self.operand(array.shape)
            if array.dtype.kind == "u" and other == "-1":
                return  # NumPy wraps it around, and we raise as a ufunc would.
            return self.define(f"xp.where({mask} != 1, {name}, {other})")
        shape = array.shape
        if array.ndim and self.random.random() < 0.15:
            name, shape = f"{name}[..., None]", (*shape, self.lengths[1])
        op, other = self.combination(name, shape)
        left, right = self.random.sample([name, other], 2)
        self.define(f"xp.{op}({left}, {right})")

    def rearrange(self):
        name, array = self.pick()
        if not array.ndim:
            return
        axis, shift = self.random.randrange(array.ndim), self.random.randint(-9, 9)
        other = f"xp.broadcast_to({self.operand(array.shape)}, {array.shape})"
        choices = [
            *[f"xp.roll({name}, {shift}, {axis})"] * 2,
            f"xp.roll({name}, ({shift}, 1), ({axis}, -1))",
            f"xp.roll({name}, {shift})",
            f"xp.concatenate([{name}, {other}, {name}[::-1]], {axis})",
            f"xp.stack([{other}, {name}], {axis})",
            f"xp.tile({name}, {(2, 1)[: axis + 1]})",
        ]
        self.define(self.random.choice(choices))

    def reduce(self):
        name, array = self.pick()
        axes = self.random.sample(range(array.ndim), self.random.randint(0, array.ndim))
        options = f"axis={tuple(axes)}, keepdims={self.random.random() < 0.5}"
        # Either zero may win a tie, and adding zero makes them the same.
        choices = [f"{name}.any({options})"]
        if array.dtype.kind != "c":
            choices += [f"{name}.max({options}) + 0", f"{name}.min({options}) + 0"]
        if array.ndim:
            choices += [f"{name}.argmax({self.random.randrange(array.ndim)}).copy()"]
        if is_small_whole(array) and array.dtype != "f2" and array.ndim:
            choices += [f"{name}.sum({options})"] * 4
            choices += [f"xp.subtract.reduce({name}, {array.ndim - 1})"]
        self.define(self.random.choice(choices))

    def product(self):
        name, array = self.pick()
        if array.ndim and array.dtype != "f2" and is_small_whole(array, finite=True):
            other = f"{name}.mT" if array.ndim > 1 else name
            self.define(f"({name} @ {other} + 0).copy()")

    def write(self):
        name, array = self.pick()
        if not isinstance(array, np.ndarray) or not array.flags.writeable:
            return
        target = f"{name}[{self.index(array.shape)}]"
        shape = self.value(target).shape
        op, other = self.combination(target, shape)
        dtype = np.result_type(self.value(other))
        symbol = {"add": "+", "subtract": "-", "multiply": "*"}.get(op)
        call = f"xp.{op}({target}, {other}, out={target}"
        choices = [f"{call})"]
        if symbol:
            choices += [f"{call}, where={self.operand(shape)} != 0)"]
            choices += [f"{target} {symbol}= {other}"] * 2
        if np.can_cast(dtype, array.dtype, "same_kind"):
            choices += [f"{target} = first({other})"] * 2
            if not self.rounds(self.value(other)):
                choices += [f"{target} = xp.add({other}, 1)"] * 2
        self.run(self.random.choice(choices))

    def advanced_index(self, name, array):
        """Give a key with a mask, or with index arrays that are known or pending."""
        axis, roll = self.random.randrange(array.ndim), self.random.random()
        if roll < 0.3:
            mask = f"xp.broadcast_to({self.operand(array.shape)}, {array.shape}) != 1"
            return self.random.choice([mask, f"..., ({mask})[{'0, ' * axis}...]"])
        count, items = self.random.choice(self.lengths), [":"] * axis
        for length in array.shape[axis : axis + self.random.randint(1, 2)]:
            known = f"data({self.random.randrange(1000)}, ({count},), 'i2') % {length}"
            pending = f"xp.arange({count}) * 5 % {length} - {length}"
            found = f"({name} != 1).argmax({axis}).ravel()[:1] % {length}"
            items.append(self.random.choice([known, pending, found]))
        return ", ".join(items)

    def gather(self):
        name, array = self.pick()
        if array.ndim and array.size:
            # NumPy promises no memory order, and that decides what a reshape aliases.
            self.define(f"{name}[{self.advanced_index(name, array)}].copy()")

    def scatter(self):
        name, array = self.pick()
        if not (array.ndim and array.size and array.flags.writeable):
            return
        key = self.advanced_index(name, array)
        target = f"{name}[{key}]"
        other = self.operand(self.value(target).shape)
        updates = np.asarray(self.value(other))
        if not np.can_cast(updates.dtype, array.dtype, "same_kind"):
            return
        choices = [f"{target} = first({other})"]
        if is_small_whole(array, updates):
            choices += [f"{target} -= {other}"]
            # int64 and uint64 add as floats, and the GPU leaves that to the CPU.
            truncates = np.result_type(array, updates).kind != array.dtype.kind
            if array.dtype != "f2" and not (truncates and self.double_single):
                choices += [f"xp.add.at({name}, np.s_[{key}], {other})"] * 2
        self.run(self.random.choice(choices))

    def scan_or_sort(self):
        name, array = self.pick()
        if not array.ndim:
            return
        axis = self.random.randrange(array.ndim)
        choices = [
            f"xp.sort({name}, {axis}, stable=True)",
            f"{name}.argsort({axis}, stable=True)",
        ]
        if is_small_whole(array) and array.dtype != "f2":
            choices += [f"{name}.cumsum({axis})"] * 2
        self.define(f"{self.random.choice(choices)}.copy()")

    def opaque(self):
        """Use the kinds of node that are left, where they add or move whole numbers."""
        name, array = self.pick()
        if not (array.ndim and array.size and is_small_whole(array, finite=True)):
            return
        if array.dtype.str[1:] not in ("f4", "f8", "c8", "c16"):
            name = f"{name}.astype('{self.random.choice(['f4', 'f8', 'c8', 'c16'])}')"
        axis, length = self.random.randrange(array.ndim), self.random.choice([2, 4])
        signs = f"xp.sign({name}.real).astype({name}.dtype)"
        swap = f"xp.eye({min(array.shape[0], 3)}, dtype={name}.dtype)[::-1]"
        choices = [
            f"xp.fft.{self.random.choice(['fft', 'ifft'])}({name}, {length}, {axis})",
            f"xp.fft.rfft({name}.real, {length}, {axis})",
            f"recurrence(xp, {signs}, {name}, {axis})",
            f"xp.linalg.solve({swap}, {name}[:3].reshape(len({swap}), -1))",
        ]
        if self.double_single:
            choices += [f"backwards(xp, {name})"]
        # Their zeros may have either sign.
        self.define(f"({self.random.choice(choices)} + 0).copy()")

    def observe(self):
        (name, array), (other, _) = self.pick(), self.pick()
        part = f"{name}[{self.index(array.shape)}]"
        choices = [f"read({name})", f"read({part})", f"evaluate([{name}, {other}])"]
        self.run(self.random.choice(choices))

    def forget(self):
        if len(self.names) > 3:
            self.run(
                f"del {self.names.pop(self.random.randrange(len(self.names) - 1))}"
            )

    def lend(self):
        """Share an array with NumPy, or write through that and give it back."""
        name, array = self.pick()
        if self.loans:
            loan = self.loans.pop()
            self.run(f"{loan}[...] = 1")
            self.run(f"del {loan}")
        elif isinstance(array, np.ndarray):
            self.loans.append(f"loan{len(self.lines)}")
            self.run(f"{self.loans[0]} = np.asarray({name})")
