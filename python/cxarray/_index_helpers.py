"""Arrays of indices."""

__all__: list[str] = []
