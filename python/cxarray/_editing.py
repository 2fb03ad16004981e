"""Adding and removing elements."""

__all__: list[str] = []
