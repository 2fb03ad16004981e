"""Views with strides of the caller's choosing."""

from cxarray._strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
