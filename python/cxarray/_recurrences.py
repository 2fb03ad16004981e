"""Recurrences."""

__all__: list[str] = []
