"""Differences and integrals."""

__all__: list[str] = []
