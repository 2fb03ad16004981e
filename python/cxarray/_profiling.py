"""Counting what a block of code costs."""

from typing import NamedTuple, Self

from cxarray import _core

__all__ = ["profile"]


class _Reading(NamedTuple):
    """The core's running totals at one moment."""

    counters: dict[str, int]
    kernels: dict[tuple[str, str], tuple[int, int, float]]


def _read() -> _Reading:
    return _Reading(_core.counters(), _core.kernel_log())


class profile:
    """Count the kernels that run, and the memory that they use, within a block.

    It counts the work of every thread, when that work runs: what the block leaves
    pending is not in it. The counts can be read inside the block and after it, blocks
    may nest, and printing gives a table of kernels with their times. To time a GPU
    kernel it waits for it, so kernels are not batched meanwhile.

    Examples:
        >>> x = cx.linspace(0, 1, 100_000)
        >>> with cx.profile() as p:
        ...     cx.eval(cx.exp(-x * x) + 1)
        >>> p.kernels, p.bytes_copied
        (1, 0)
    """

    def __init__(self) -> None:
        self._start = _read()
        self._end: _Reading | None = self._start  # None while the block is open.

    def __enter__(self) -> Self:
        if self._end is None:
            raise RuntimeError("profile: this one is running. Nest a new cx.profile().")
        _core.start_kernel_log()
        self._start, self._end = _read(), None
        return self

    def __exit__(self, *exception: object) -> None:
        self._end = _read()
        _core.stop_kernel_log()

    def _count(self, name: str) -> int:
        counters = self._end.counters if self._end else _core.counters()
        return counters[name] - self._start.counters[name]

    @property
    def kernels(self) -> int:
        """The kernels that ran, on any device."""
        return self.cpu_kernels + self.gpu_kernels

    @property
    def cpu_kernels(self) -> int:
        """The kernels that ran on the CPU."""
        return self._count("cpu_kernels")

    @property
    def gpu_kernels(self) -> int:
        """The kernels that ran on the GPU."""
        return self._count("gpu_kernels")

    @property
    def compiles(self) -> int:
        """The kernels that had to be compiled, since no cache held them."""
        return self._count("compiles")

    @property
    def fallbacks(self) -> int:
        """The kernels that were meant for the GPU and ran on the CPU, or in NumPy."""
        return self._count("fallbacks")

    @property
    def bytes_allocated(self) -> int:
        """The bytes asked of the buffer pool, whether fresh or reused."""
        return self._count("bytes_allocated")

    @property
    def bytes_copied(self) -> int:
        """The bytes that were moved with nothing computed on them."""
        return self._count("bytes_copied")

    def _rows(self) -> list[tuple[float, str, int, int, str]]:
        """List (seconds, device, calls, elements, label), slowest first."""
        rows = []
        for key, (calls, elements, seconds) in (self._end or _read()).kernels.items():
            before = self._start.kernels.get(key, (0, 0, 0.0))
            if calls > before[0]:
                device, label = key
                counts = calls - before[0], elements - before[1]
                rows.append((seconds - before[2], device, *counts, label))
        return sorted(rows, reverse=True)

    def _totals(self) -> list[str]:
        return [
            f"kernels: {self.kernels:,} (cpu {self.cpu_kernels:,}, gpu "
            f"{self.gpu_kernels:,}), compiles: {self.compiles:,}, fallbacks: "
            f"{self.fallbacks:,}",
            f"bytes allocated: {self.bytes_allocated:,}, copied: {self.bytes_copied:,}",
        ]

    def __repr__(self) -> str:
        lines = [f"{'ms':>10}  device  {'calls':>8}  {'elements':>14}  kernel"]
        lines += [
            f"{seconds * 1e3:10.3f}  {device:6}  {calls:8,}  {elements:14,}  {label}"
            for seconds, device, calls, elements, label in self._rows()
        ]
        return "\n".join([*lines, *self._totals()])

    def _repr_html_(self) -> str:
        from cxarray._notebook import profile_html

        return profile_html(self._rows(), self._totals())
