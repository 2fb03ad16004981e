"""Splitting an array into several."""

__all__: list[str] = []
