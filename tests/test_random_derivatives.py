"""Random programs of views, writes and smooth ops, differentiated and mapped."""

import os

import numpy as np
import pytest

import cxarray as cx
from derivatives import assert_close, assert_derivatives, assert_maps, leaves
from oracle import sample
from random_programs import Program, namespace

PROGRAMS = int(os.environ.get("RANDOM_PROGRAMS", 400)) // 25
LARGEST = 100


def inputs():
    return sample((3, 4), "complex128") / 2, sample((5,), seed=1) / 2


class SmoothProgram(Program):
    """A function of `x` and `y`, whose result is what it reads."""

    def __init__(self, seed):
        x, y = inputs()
        super().__init__(seed, 40, given={"x": x, "y": y})

    def call(self, xp, x, y, checkpoints=False):
        reads = []
        scope = namespace(
            xp, lambda a: reads.append(a * 1), cx.eval if xp is cx else id
        )
        scope.update(x=x.copy(), y=y.copy())

        def run(lines, sizes):
            if not sizes:
                return exec("\n".join(lines), scope)
            for start in range(0, len(lines), sizes[0]):
                cx.checkpoint(run)(lines[start : start + sizes[0]], sizes[1:])

        run(self.lines, [17, 5] if checkpoints else [])
        # It is in a cycle, and a later test's flush would compute what it holds.
        results = reads.copy()
        reads.clear()
        scope.clear()
        return results

    def create(self):
        shape = tuple(self.random.choices([1, 2, 3, 5], k=self.random.randint(1, 3)))
        dtype = self.random.choice(["f8", "c16"])
        constant = f"xp.array(data(2, {shape}, '{dtype}') / 4, order='F')"
        self.define(
            self.random.choice(["x", "y", "x * y[1]", "y[:, None] * x[0]", constant])
        )

    def define(self, expression):
        name = f"a{len(self.lines)}"
        super().define(expression)
        if name in self.names and np.abs(self.scope[name]).max(initial=0) > LARGEST:
            self.names.pop()

    def combination(self, left, shape):
        return self.random.choice(["add", "subtract", "multiply"]), self.operand(shape)

    def opaque(self):
        name, array = self.pick()
        if array.ndim and array.size:
            axis = self.random.randrange(array.ndim)
            self.define(f"xp.fft.fft({name}, None, {axis}, 'ortho').copy()")

    def mask(self, shape):
        return f"(data({2 * self.random.randrange(99)}, {shape}, 'i1') > 0)"

    def unary(self):
        name, _ = self.pick()
        forms = ["-{}", "xp.conj({})", "{}.copy()", "xp.sin({}.real)", "abs({}) ** 2"]
        forms += ["{}.astype('c16')", "xp.exp(1j * {}.imag)", "1 / (2 + abs({}) ** 2)"]
        self.define(self.random.choice(forms).format(name))

    def binary(self):
        name, array = self.pick()
        op, other = self.combination(name, array.shape)
        chosen = f"xp.where({self.mask(array.shape)}, {name}, {other})"
        self.define(self.random.choice([chosen, *[f"xp.{op}({name}, {other})"] * 3]))

    def reduce(self):
        name, array = self.pick()
        axes = tuple(self.random.sample(range(array.ndim), array.ndim // 2))
        self.define(
            f"{name}.{self.random.choice(['sum', 'mean'])}({axes or None})"
            if array.size
            else name
        )

    def product(self):
        name, array = self.pick()
        if array.ndim:
            self.define(f"({name} @ {name}{'.mT' * (array.ndim > 1)}).copy()")

    def write(self):
        count = len(self.lines)
        before = {name: np.copy(self.scope[name]) for name in [*self.names, "x", "y"]}
        super().write()
        grew = any(np.abs(self.scope[n]).max(initial=0) > LARGEST for n in before)
        # A mask that depends on the arguments would make the program jump.
        if len(self.lines) > count and (grew or "where=" in self.lines[-1]):
            self.lines.pop()
            for name, values in before.items():
                array = self.scope[name]
                if isinstance(array, np.ndarray) and array.flags.writeable:
                    array[...] = values

    def advanced_index(self, name, array):
        axis = self.random.randrange(array.ndim)
        index = f"data({self.random.randrange(99)}, (3,), 'i2') % {array.shape[axis]}"
        return self.random.choice([self.mask(array.shape), ":, " * axis + index])

    def scatter(self):
        name, array = self.pick()
        if not (array.ndim and array.size and array.flags.writeable):
            return
        key = self.advanced_index(name, array)
        other = self.operand(self.value(f"{name}[{key}]").shape)
        if np.can_cast(np.result_type(self.value(other)), array.dtype, "same_kind"):
            forms = [f"{name}[{key}] = first({other})", f"{name}[{key}] -= {other}"]
            self.run(
                self.random.choice(
                    [*forms, f"xp.add.at({name}, np.s_[{key}], {other})"]
                )
            )

    def scan_or_sort(self):
        name, array = self.pick()
        if array.ndim and array.size:
            form = self.random.choice(
                ["xp.cumsum({}, {})", "xp.fft.ifft({}, None, {})"]
            )
            self.define(
                form.format(name, self.random.randrange(array.ndim)) + ".copy()"
            )

    def lend(self):
        pass


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_program(seed, machinery):
    program = SmoothProgram(seed)
    x, y = inputs()

    def function(x, y, checkpoints=False):
        return program.call(cx, x, y, checkpoints)

    def gradient(x, y, checkpoints):
        def loss(x, y):
            return sum(cx.sin(each.real).sum() for each in function(x, y, checkpoints))

        return cx.grad(loss, (0, 1))(x, y)

    print("\n".join(program.lines))
    assert_derivatives(
        function, x, y, reference=lambda *a: leaves(program.call(np, *a))
    )
    assert_close(leaves(gradient(x, y, True)), leaves(gradient(x, y, False)), 1e-10)
    batches = np.stack([x, x[::-1]]), np.stack([y, -y])
    assert_maps(function, *batches, tolerance=1e-10)
    assert_maps(lambda x, y: gradient(x, y, seed % 2), *batches, tolerance=1e-9)
