"""Weighted means and covariances."""

__all__: list[str] = []
