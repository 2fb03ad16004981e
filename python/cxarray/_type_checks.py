"""Questions about types and values."""

__all__: list[str] = []
