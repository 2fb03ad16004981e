from numpy import errstate

__all__ = ["errstate"]
