"""Every row of docs/limits.md is tried by an edge or by a named test, or says why it is not."""

import re

from all_edges import EDGES
from claims import CLAIMS

from harness.paths import ROOT

TABLE = (ROOT / "docs/limits.md").read_text().partition("\n## ")[0]
ROWS = dict(re.findall(r"^\| (?!Limit \||\*\*)(.+?) \| (.+?) \|", TABLE, re.M))


def row_for(start):
    found = [start] if start in ROWS else [row for row in ROWS if row.startswith(start)]
    assert len(found) == 1, f"{start!r} should start one row, and starts {found}"
    return found[0]


def test_every_row_is_claimed():
    claimed = {row_for(start) for start in [*CLAIMS, *(edge.row for edge in EDGES)]}
    assert not ROWS.keys() - claimed, "add an edge for these rows, or an entry to claims.py"


def test_each_edge_tries_a_number_that_its_row_states():
    for edge in EDGES:
        assert re.search(rf"(?<![\d,]){re.escape(edge.stated)}(?!,?\d)", ROWS[row_for(edge.row)]), edge


def test_each_named_test_exists():
    for row, claim in CLAIMS.items():
        assert claim.tests or claim.untried, row
        for file, _, name in (test.partition("::") for test in claim.tests):
            assert name in (ROOT / "tests" / file).read_text(), f"{file} has no {name}"
