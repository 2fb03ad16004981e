"""Arrays from other objects."""

__all__: list[str] = []
