"""Reductions that ignore NaN."""

__all__: list[str] = []
