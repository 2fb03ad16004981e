"""Interpolation and convolution."""

__all__: list[str] = []
