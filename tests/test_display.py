"""What a notebook shows for arrays, profiles and explanations, and what that costs."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest

import cxarray as cx
from clients import needs
from cxarray._evaluation import Explanation
from interpreter import run_python
from oracle import DTYPES, sample

pytestmark = needs("PIL", extra="notebooks")
on_cpu = pytest.mark.devices("cpu")

BLACK, GREY, WHITE = [0, 0, 0], [128, 128, 128], [255, 255, 255]
RED, CYAN, MAGENTA = [255, 0, 0], [0, 255, 255], [255, 0, 255]
MARKUP = "<script>&amp;"


class Page(HTMLParser):
    """The parts of an object's HTML, whose tags must all close."""

    def __init__(self, shown):
        super().__init__()
        self.text, self.rows, self.open_tags, self.images = "", [], [], []
        self.feed(shown._repr_html_())
        assert not self.open_tags

    def handle_starttag(self, tag, attributes):
        assert tag != "script"
        if tag == "img":
            self.images.append(dict(attributes))
            return
        self.open_tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "tr" in self.open_tags:
            self.rows[-1][-1] += data

    @property
    def pixels(self):
        from PIL import Image

        file = base64.b64decode(self.images[0]["src"].partition(",")[2])
        return np.array(Image.open(io.BytesIO(file))).astype(int)


def colours(row, dtype=None):
    return Page(cx.asarray([row], dtype)).pixels[0].tolist()


def rises(row):
    return (np.diff(np.sum(row, axis=1)) > 0).all()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_an_array_shows_its_facts_and_values_and_a_matrix_a_picture(dtype):
    for shape in [(), (5,), (0, 3), (3, 4), (2, 3, 4)]:
        x = cx.asarray(sample(shape, dtype), device="cpu")
        page = Page(x)
        assert f"shape {shape} · {dtype} · device cpu" in page.text
        assert str(x) in page.text
        assert bool(page.images) == (shape == (3, 4))


@on_cpu
def test_a_scalar_is_left_to_repr():
    assert cx.ones(3).sum()._repr_html_() is None


@on_cpu
@pytest.mark.parametrize("size", [1, 1e-320, 1e308])
def test_phase_is_hue_and_magnitude_is_brightness(size):
    third = np.exp(2j * np.pi / 3)
    row = np.array([1, third, third**2, -1, 0.16, 0]) * size
    assert colours(row) == [RED, [0, 255, 0], [0, 0, 255], CYAN, [102, 0, 0], BLACK]


@on_cpu
def test_a_pole_does_not_black_out_the_rest_and_noise_stays_dark():
    z = np.ones((50, 50), complex)
    z[0, 0] = 20
    page = Page(cx.asarray(z))
    assert (page.pixels == RED).all() and "≥ 1" in page.text
    z[0, 0] = 1e15
    assert Page(cx.asarray(z)).pixels.sum() == 255


@on_cpu
@pytest.mark.parametrize(
    ("row", "dtype"),
    [
        ([False, True], bool),
        ([-128, -60, 0], "i1"),
        ([-(2**63), -(2**62), 0], "i8"),
        ([2**64 - 3, 2**64 - 2, 2**64 - 1], "u8"),
        ([0, 5e-324, 1e-323], float),
        ([0, 1e308, 1.7e308], float),
        ([1, 1 + 2**-52, 1 + 2**-51], float),
        ([1, 2, 3], "float16"),
        ([1, 2, 3], "bfloat16"),
        ([1, 2, 3], "float8_e5m2"),
        ([1j, 2j, 3j], "complex32"),
    ],
)
def test_brightness_rises_with_the_value(row, dtype):
    assert rises(colours(row, dtype))


@on_cpu
@pytest.mark.parametrize(("size", "dtype"), [(2, "f4"), (64, "i1"), (8e307, "f8")])
def test_both_signs_diverge_from_a_neutral_zero(size, dtype):
    negative, zero, positive = colours([-2 * size, 0, size], dtype)
    assert negative[2] > negative[0] and positive[0] > positive[2]
    assert len(set(zero)) == 1


@on_cpu
def test_the_key_tells_close_numbers_apart():
    assert "1.000001  1.000002" in Page(cx.asarray([[1.000001, 1.000002]])).text


@on_cpu
@pytest.mark.filterwarnings("error")
def test_numbers_off_the_scale_have_colours_of_their_own():
    with np.errstate(all="raise"), cx.errstate(all="raise"):
        got = colours([np.nan, -np.inf, np.inf, 1, 2])
        assert got == [GREY, CYAN, MAGENTA, *colours([1.0, 2.0])]
        infinite = complex(np.inf, np.nan)
        assert colours([np.nan, infinite, 1]) == [GREY, WHITE, RED]
        assert colours([1.7e308 + 1.7e308j]) == colours([1 + 1j])
        assert colours([np.nan, np.nan]) == [GREY, GREY]
        assert colours([0j, 0j]) == [BLACK, BLACK]
        assert colours([7.0, 7.0]) == colours([0, 0])


@on_cpu
@pytest.mark.parametrize(
    ("shape", "sampled"),
    [
        ((1, 1), (1, 1)),
        ((1, 2**20), (1, 128)),
        ((2**20, 3), (128, 3)),
        ((40, 2**20), (20, 128)),
        ((1024, 512), (128, 64)),
        ((2**60, 2), (128, 2)),
    ],
)
def test_a_thumbnail_is_small_but_never_too_thin_to_see(shape, sampled):
    page = Page(cx.broadcast_to(cx.int8(1), shape))
    assert page.pixels.shape[:2] == sampled
    style = dict(rule.split(":") for rule in page.images[0]["style"].split(";"))
    assert all(16 <= int(style[side][:-2]) <= 256 for side in ("width", "height"))


@on_cpu
def test_a_thumbnail_is_upright_and_has_the_centre():
    x = cx.zeros((300, 1001), complex)
    x[150, 500] = 1
    x[:10, -10:] = -1
    pixels = Page(x).pixels
    assert pixels[0, -1].tolist() == CYAN
    assert (pixels == RED).all(axis=-1).sum() == 1


@on_cpu
def test_a_registered_dtype_is_decoded_and_everything_is_escaped():
    dtype = cx.register_dtype(
        [(MARKUP, "int32")],
        storage=cx.int32,
        compute=cx.float32,
        decode=lambda bits: -bits.astype(cx.float32),
        encode=lambda x: (-x).astype(cx.int32),
    )
    assert rises(colours([1, 2, 3], dtype))
    x = cx.asarray(np.ones((1000, 1000)), dtype)
    cx.eval(x)
    with cx.options(eager=True), cx.profile() as cost:
        assert MARKUP in Page(x).text and MARKUP in repr(x)
    assert cost.bytes_allocated < x.nbytes / 10
    with np.printoptions(formatter={"float": lambda _: MARKUP}):
        assert MARKUP in Page(cx.ones(2)).text


@pytest.mark.parametrize(
    "expression",
    [
        "x[:, None] * x",
        "cx.exp(1j * (x[:, None] * x)).T[::-1]",
        "cx.fft.fftshift(x[:, None] * x)",
        "(x[:, None] * x).astype('bfloat16')",
        "x[:, None, None] * x[:, None] * x[:1000]",
        "(x[:, None] * x).reshape(10**4, -1)",
        "cx.sin(x) ** x * cx.exp(1j * x)",
        "cx.random.default_rng(0).normal(size=(2000, 2000))",
    ],
)
def test_only_what_is_shown_is_computed(expression):
    y = eval(expression, {"cx": cx, "x": cx.asarray(np.linspace(1, 2, 10**5))})
    with cx.profile() as cost:
        repr(y)
        assert cost.bytes_allocated < 10_000
        y._repr_html_()
    assert cost.bytes_allocated < 300_000
    assert cx.explain(y)


def test_displaying_shares_no_memory():
    x = cx.asarray(sample((30, 30)))
    reader = x * 2
    Page(x)
    assert cx.explain(x + 1) and cx.explain(reader)


@on_cpu
def test_displaying_works_inside_transforms():
    pages = []

    def function(x):
        pages.append(Page(x * 2))
        return (x * x).sum()

    host = sample((3, 4))
    x = cx.asarray(host)
    np.testing.assert_array_equal(cx.grad(function)(x), 2 * host)
    np.testing.assert_array_equal(cx.grad(cx.checkpoint(function))(x), 2 * host)
    assert cx.jvp(function, (x,), (x,))[1] == pytest.approx(2 * (host**2).sum())
    assert all((page.pixels == Page(x).pixels).all() for page in pages)
    batch = cx.stack([x, -x])
    np.testing.assert_array_equal(cx.vmap(cx.grad(function))(batch), 2 * batch)
    assert "shape (3, 4)" in pages[-1].text and "mapped" in pages[-1].text


def test_a_failed_array_leaves_its_error_to_repr():
    x = cx.asarray(sample((1000, 2)))[cx.arange(1000) + 1]
    assert x._repr_html_() is None
    with pytest.raises(IndexError):
        repr(x)


@on_cpu
def test_the_html_code_loads_at_the_first_display():
    run_python(
        "import sys, cxarray as cx",
        "repr(cx.eye(2)), repr(cx.profile()), repr(cx.explain())",
        "assert not {'cxarray._notebook', 'cxarray._colours'} & sys.modules.keys()",
        "before = set(sys.modules)",
        "cx.eye(2)._repr_html_()",
        "packages = {name.partition('.')[0] for name in sys.modules.keys() - before}",
        "assert packages - sys.stdlib_module_names <= {'cxarray', 'numpy'}, packages",
    )


@pytest.mark.devices("cpu", "gpu")
def test_a_profile_is_the_table_that_it_prints(device):
    x = cx.asarray(sample(20_000, "f4"))
    with cx.profile() as cost:
        assert not Page(cost).rows
        cx.eval(cx.sqrt(x))
    heading, row, *totals = str(cost).splitlines()
    page = Page(cost)
    assert page.rows == [heading.split(), row.split()]
    assert page.text.endswith("".join(totals))


@pytest.mark.unsampled
@pytest.mark.devices("cpu", "gpu")
def test_an_explanation_is_a_table_without_the_metal_library(device):
    x = cx.asarray(sample(20_000, "f4"))
    kernels = cx.explain(cx.sqrt(x))
    heading, row = Page(kernels).rows
    assert heading == ["#", "device", "domain", "loads", "stores", "kernel"]
    assert row[:5] == ["1", device, "(20000,)", "1", "1"]
    assert kernels[0].listing in row[5] and len(row[5]) < 5000
    assert ("[[kernel]]" in row[5]) == (device == "gpu")
    assert cx.explain(x)._repr_html_() is None


@on_cpu
def test_a_long_table_is_cut_and_escaped():
    (kernel,) = cx.explain(cx.asarray(sample(1000)) + 1)
    marked = kernel._replace(label=MARKUP, listing=MARKUP, source=MARKUP)
    page = Page(Explanation([marked] * 130))
    assert len(page.rows) == 101 and "30 more kernels" in page.text
    assert page.rows[1][5].count(MARKUP) == 3
