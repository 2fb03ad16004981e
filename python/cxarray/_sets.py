"""Set operations."""

__all__: list[str] = []
