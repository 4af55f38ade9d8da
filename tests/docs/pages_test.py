"""The pages hang together, and no snippet goes without a test."""

import re

import manual
import pytest


def test_every_block_says_what_it_is():
    assert [block.place for block in manual.BLOCKS if not block.language] == []


def test_every_snippet_is_asked_for():
    files = [*(manual.ROOT / "tests").glob("*/docs_test.py")]
    files += [file for file in (manual.ROOT / "tests/docs").iterdir() if file.is_file()]
    requests = [found for file in files for found in manual.REQUEST.findall(file.read_text())]
    asked = {manual.find(*request) for request in requests}
    assert [block.place for block in manual.CODE if block not in asked] == []


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
