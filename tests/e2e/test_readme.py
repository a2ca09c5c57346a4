"""The README's commands, and the manual's links."""

import re

from harness import manual, paths

PAGES = [paths.ROOT / "README.md", *sorted((paths.ROOT / "docs").glob("*.md"))]


def test_the_commands_work_as_they_are_written(tmp_path):
    shown = manual.follow((paths.ROOT / "README.md").read_text(), tmp_path)
    assert shown.count('"Hello, Ada!"') == 3
    assert "Deployed acme-greeter" in shown
    assert re.search(r"^docs/storage.md:\d+:## Rollback$", shown, re.MULTILINE)
    assert re.search(r"^TENANT .*\n(?:.*\n)?acme ", shown, re.MULTILINE)
    assert (tmp_path / "first-backup/SHA256SUMS").exists()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in PAGES[0].read_text()] == []
