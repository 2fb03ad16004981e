"""Transforms of functions: derivatives, and mapping over a batch."""

from cxarray._transforms.custom import checkpoint, custom_vjp, stop_gradient
from cxarray._transforms.derivatives import grad, jvp, value_and_grad, vjp
from cxarray._transforms.jacobians import hessian, jacfwd, jacrev
from cxarray._transforms.mapping import vmap

__all__ = [
    "checkpoint",
    "custom_vjp",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
]
