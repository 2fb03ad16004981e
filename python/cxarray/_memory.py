"""Questions about memory."""

__all__: list[str] = []
