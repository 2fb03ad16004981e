"""Add the home page and the API reference to the site, and unlink source files."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import api_reference

ROOT = Path(__file__).resolve().parent.parent
# A code block is matched only so that nothing in it is taken for a link.
SOURCE_LINK = re.compile(r"```.*?```|\[([^][]+)\]\(\.\./([^)#\s]+)[^)\s]*\)", re.DOTALL)


def home_page() -> str:
    """Give the README, with its links as they would be from within docs/."""
    text = (ROOT / "README.md").read_text("utf-8")
    return re.sub(r"\]\((?![a-z]+:|#)", "](../", text).replace("](../docs/", "](")


def as_plain_path(match: re.Match[str]) -> str:
    text, path = match.groups()
    if path is None:
        return match[0]
    return f"`{path}`" if path.endswith(text.strip("`/")) else f"{text} (`{path}`)"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    files.append(File.generated(config, "index.md", content=home_page()))
    for page in api_reference.pages():
        files.append(File.generated(config, page.path, content=page.markdown()))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri == "reference.md":
        return f"{markdown}\n{api_reference.index()}"
    if page.file.src_uri.startswith("reference/"):  # There, ../ is still the site.
        return markdown
    return SOURCE_LINK.sub(as_plain_path, markdown)
