"""What to do instead, for each name of NumPy's that cxarray leaves out."""

import numpy as np

_LEFT_OUT = {
    "bytes_ char character str_ strings": (
        "Arrays hold only numbers. Keep text in NumPy arrays, with numpy.{name}."
    ),
    (
        "busday_count busday_offset busdaycalendar datetime64 datetime_as_string "
        "datetime_data is_busday isnat timedelta64"
    ): (
        "Arrays hold only numbers. Keep dates in NumPy arrays, with numpy.{name}, and "
        "convert them with cx.asarray(dates.astype('int64'))."
    ),
    "flexible fromregex rec recarray record void": (
        "Arrays hold only numbers. Keep records in NumPy arrays, with numpy.{name}, "
        "and convert a field at a time. cx.register_dtype defines a new kind of number."
    ),
    "object_": "Arrays hold only numbers. Keep objects in a list or a NumPy array.",
    "frompyfunc": (
        "It makes arrays of objects. Use cx.vectorize, which makes arrays of numbers."
    ),
    "ma": (
        "There are no masked arrays. Keep the mask as a bool array, and use cx.where "
        "or a reduction's where=. Or mark gaps with NaN, and use cx.nanmean."
    ),
    "asmatrix matlib matrix": (
        "Use a 2-d array, with @ to multiply, .conj().T for .H and linalg.inv for .I."
    ),
    "bmat": "Use cx.block, which gives a 2-d array.",
    "polynomial": (
        "Use cx.polyval, cx.polyfit, cx.roots or cx.poly1d, which put the highest "
        "power first. numpy.polynomial takes cxarrays too, and computes on the host."
    ),
    "clongdouble complex192 complex256 float96 float128 longdouble": (
        "The widest dtypes are cx.float64 and cx.complex128. For more digits, define a "
        "double-double with cx.register_dtype."
    ),
    "nditer nested_iters": (
        "Operate on whole arrays, which fuses. To loop all the same, use x.flat, "
        "cx.ndenumerate or cx.broadcast, or numpy.{name} on np.asarray(x)."
    ),
    "memmap": (
        "Use cx.load(path, mmap_mode='r') for an .npy file, or share any map with "
        "cx.asarray(np.memmap(...), copy=False)."
    ),
    "ctypeslib f2py get_include": (
        "cxarray has no C interface. Use numpy.{name}, and pass np.asarray(x), which "
        "shares the memory."
    ),
    "getbufsize setbufsize": "Kernels choose their own tiles, so leave the call out.",
    "show_config show_runtime test": (
        "Run `python -m cxarray check`, which tests each of cx.devices()."
    ),
    "info": "Use help(), or cx.explain(x) for the kernels that would compute an array.",
    "typing": "Annotate with cx.ndarray, and take ArrayLike from numpy.typing.",
    "core": "It is private in NumPy 2. Its public names are in cxarray itself.",
}

# Names that NumPy 2 removed, by what replaces them.
_REMOVED = {
    "Inf Infinity PINF infty": "cx.inf",
    "NINF": "-cx.inf",
    "NAN NaN": "cx.nan",
    "NZERO": "-0.0",
    "PZERO": "0.0",
    "float float_ longfloat": "cx.float64",
    "cfloat clongfloat complex complex_ longcomplex": "cx.complex128",
    "singlecomplex": "cx.complex64",
    "int int0": "cx.int64",
    "uint0": "cx.uint64",
    "bool8": "cx.bool",
    "object": "numpy.object_, in a NumPy array",
    "str unicode_": "numpy.str_, in a NumPy array",
    "string_": "numpy.bytes_, in a NumPy array",
    "alltrue": "cx.all",
    "sometrue": "cx.any",
    "product": "cx.prod",
    "cumproduct": "cx.cumprod",
    "round_": "cx.round",
    "trapz": "cx.trapezoid",
    "in1d": "cx.isin(a, b).ravel()",
    "msort": "cx.sort(a, axis=0)",
    "asscalar": "a.item()",
    "asfarray": "cx.asarray(a, dtype=float)",
    "cast": "cx.asarray(a, dtype=dtype)",
    "mat": "a 2-d array, with @ for products",
    "fastCopyAndTranspose": "a.T.copy()",
    "find_common_type": "cx.result_type",
    "issctype issubsctype issubclass_": "cx.issubdtype",
    "obj2sctype": "cx.dtype(x).type",
    "sctype2char": "cx.dtype(x).char",
    "maximum_sctype sctypes": "the dtypes by name, such as cx.float64",
    "nbytes": "cx.dtype(x).itemsize",
    "geterrobj seterrobj": "cx.errstate",
    "set_string_function": "cx.set_printoptions",
    "recfromcsv recfromtxt": "cx.genfromtxt",
    "ComplexWarning": "cx.exceptions.ComplexWarning",
    "AxisError": "cx.exceptions.AxisError",
    "RankWarning": "cx.exceptions.RankWarning",
    "math": "Python's math module",
}


def _look_up(table: dict[str, str], name: str) -> str | None:
    return next((text for names, text in table.items() if name in names.split()), None)


def advice(name: str) -> str | None:
    """Say what to use in place of a name, or give None if NumPy never had it."""
    if text := _look_up(_LEFT_OUT, name):
        return text.format(name=name)
    if replacement := _look_up(_REMOVED, name):
        return f"NumPy has removed it too. Use {replacement}."
    if name in getattr(np, "__expired_attributes__", ()):
        return f"NumPy has removed it too. Asking for numpy.{name} says why."
    if name in np.__all__:
        return f"Use numpy.{name}, and convert its result with cx.asarray."
    return None


def missing(name: str) -> AttributeError:
    """Make the error for a name that the package lacks."""
    message = f"module 'cxarray' has no attribute {name!r}"
    text = advice(name)
    # Given the name, Python would append a guess by spelling to our advice.
    if text is None:
        return AttributeError(message, name=name)
    return AttributeError(f"{message}. {text}", name="")
