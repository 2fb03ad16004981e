"""Partial and indirect sorts."""

__all__: list[str] = []
