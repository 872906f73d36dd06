"""The manual's links lead somewhere, and it names every command, function and page."""

import re

import pytest

import hoplab
from hoplab.cli.commands import COMMANDS
from tests.checkout import CHECKOUT

README, DOCS = CHECKOUT / "README.md", sorted((CHECKOUT / "docs").glob("*.md"))
PAGES = [README, *DOCS, *sorted((CHECKOUT / "examples").rglob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("README.md", [f"docs/{page.name}" for page in DOCS]),
        ("docs/commands.md", [f"`{name}" for module in COMMANDS.values() for name in module]),
        ("docs/python.md", [f"`{name}" for name in hoplab.__all__]),
    ],
)
def test_the_lists_are_complete(page, names):
    text = (CHECKOUT / page).read_text()
    assert [name for name in names if not re.search(rf"{re.escape(name)}\b", text)] == []
