"""Applying Python functions to arrays."""

__all__: list[str] = []
