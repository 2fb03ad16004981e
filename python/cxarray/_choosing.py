"""Choosing elements by conditions."""

__all__: list[str] = []
