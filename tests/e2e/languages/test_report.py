"""examples/report, in Python."""

import pytest

from harness import projects
from harness.documents import Collection


@pytest.fixture(scope="module", autouse=True)
def _report(shared_server, tmp_path_factory):
    projects.deploy(shared_server, projects.build_example("report", tmp_path_factory.mktemp("report")), "--public")


def granted(server, name, documents):
    Collection(server, name).create().put_many(documents)
    assert server.cli("docs", "grant", name, "report").returncode == 0


def test_totals_cover_every_csv_file_however_it_was_saved(server):
    documents = {f"days/{day:03}.csv": b"category,amount\ncoffee,0.10\n" for day in range(300)}
    documents["Excel.CSV"] = 'amount,category\r\n120.50,"café, bar"\r\n-20.25,"café, bar"\r\n'.encode("utf-8-sig")
    documents |= {"empty.csv": b"", "notes.txt": b"category,amount\ncoffee,1000\n"}
    granted(server, "spending", documents)
    assert server.call("report", "expenses", collection="spending") == {
        "ok": [
            {"category": "café, bar", "entries": 2, "amount": "100.25"},
            {"category": "coffee", "entries": 300, "amount": "30.00"},
        ]
    }


def test_a_bad_row_is_named_but_not_shown(server):
    granted(server, "faulty", {"may.csv": b"category,amount\ntea,1\ntea,private\n"})
    answer = server.call("report", "expenses", collection="faulty")
    assert answer == {"err": "may.csv, line 3: needs a category and an amount"}


def test_a_collection_that_was_not_granted_stays_shut(server):
    Collection(server, "payroll").create().put("june.csv", b"category,amount\nada,1\n")
    assert "granted" in server.call("report", "expenses", collection="payroll")["err"]
