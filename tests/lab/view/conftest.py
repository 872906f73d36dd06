"""One lab and one browser for each file of the view's tests."""

import shutil

import networkx as nx
import pytest
from playwright.sync_api import expect, sync_playwright

import hoplab
from tests.lab.view.page import MARKUP, Page

expect.set_options(timeout=45_000)  # only ends a test that would hang


@pytest.fixture(scope="module")
def shared_lab():
    """A ring of five with a tail. The link 0-1 is slow, and the tail's loses packets."""
    graph = nx.Graph([("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "a"), ("d", MARKUP)])
    links = {(0, 1): {"rate": "1mbit", "queue": 5}, (3, 5): {"loss": "20%"}}
    with hoplab.Lab(graph, rate="10mbit", links=links) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    shared_lab.repair()


@pytest.fixture
def view(lab):
    with hoplab.View(lab) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        program = shutil.which("chromium") or "chromium"
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a view's page. A script's error or a request to another server fails the test."""
    pages = []

    def opened(view, reduced_motion="reduce"):  # moving dots cost a core without a GPU
        pages.append(Page(browser, view.url, reduced_motion))
        return pages[-1]

    yield opened
    for page in pages:
        page.tab.context.close()
    assert [trouble for page in pages for trouble in page.troubles] == []
