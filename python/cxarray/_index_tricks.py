"""Objects that build arrays from subscripts."""

__all__: list[str] = []
