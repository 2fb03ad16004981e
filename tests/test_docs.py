"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import doctest
import re
from pathlib import Path

import pytest

import api_reference
import cxarray as cx
from on_gpu import needs_gpu

pytestmark = pytest.mark.own_device

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

ON_THE_GPU = {"custom-kernels.md", "devices.md"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    """Give a page without its code blocks, which may look like links or headings."""
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """Give the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def relative_links(page):
    """Give (path, anchor) for each link that stays within the repository."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, marks=[needs_gpu] if page.name in ON_THE_GPU else [], id=page.name
        )
        for page in PAGES
    ],
)
def test_examples_print_what_they_show(page):
    # A closing fence would count as expected output. Blanking it keeps line numbers.
    text = re.sub(r"^ *```.*", "", page.read_text("utf-8"), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert not outcome.failed, "".join(report)


@each_page
def test_no_python_example_escapes_the_doctest(page):
    assert not re.search(r"```py\w*\n(?! *>>> )", page.read_text("utf-8"))


@each_page
def test_relative_links_resolve(page):
    for path, anchor in relative_links(page):
        assert path.exists(), path
        if anchor and path.suffix == ".md":
            assert anchor in anchors(path), f"{path.name} has no heading #{anchor}"


def test_the_readme_links_to_every_page():
    readme, *pages = PAGES
    assert set(pages) <= {path for path, _ in relative_links(readme)}


def test_the_reference_has_every_public_name():
    pages = {page.name: page.markdown() for page in api_reference.pages()}
    top_level = "".join(
        map(pages.get, ["ndarray", "functions", "ufuncs", "extensions"])
    )
    for name in dir(cx):
        if name.startswith("_") or name in ("dtypes", "exceptions"):
            continue
        assert name in pages or top_level.count(f"{{#{name}}}") == 1, name
    for name in dir(cx.ndarray):
        assert name.startswith("_") or f"{{#ndarray.{name}}}" in pages["ndarray"]
    assert "{#Generator.normal}" in pages["random"]


def test_the_reference_gives_signatures_arguments_and_error_bounds():
    def entry(name):
        return "\n".join(api_reference.entry(name, "cx.", getattr(cx, name)))

    assert "cx.grad(fun, argnums=0, has_aux=False)" in entry("grad")
    assert "- `argnums`: The position" in entry("grad")
    assert "```pycon\n>>> cx.grad(" in entry("grad")
    assert re.search(r"at most [\d.]+ ulp, or [\d.]+ with complex", entry("exp"))
    assert "the bound is absolute" in entry("logaddexp")
