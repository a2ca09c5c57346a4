"""scripts/check-includes.py, on small trees and on ours."""

import subprocess

import pytest

from harness import paths

SCRIPT = paths.ROOT / "scripts/check-includes.py"
SHARED = ["base", "abi", "wire", "attest"]
UNTRUSTED = ["host", "cli", "client", "library", "local"]


@pytest.fixture
def check(tmp_path):
    """Writes the files under src/, and returns the lines of the script's complaints."""

    def run(files):
        for name, text in files.items():
            path = tmp_path / "a tree/src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        done = subprocess.run([SCRIPT, tmp_path / "a tree"], capture_output=True, text=True, check=False)
        assert done.returncode == (1 if done.stderr else 0)
        return done.stderr.splitlines()

    return run


def including(*edges):
    """For each "A B", a file in folder A that includes a header of folder B."""
    files = {}
    for number, edge in enumerate(edges):
        source, target = edge.split()
        files |= {f"{source}/{number}.c": f'#include "{target}/it.h"\n', f"{target}/it.h": ""}
    return files


def test_our_own_tree_passes():
    done = subprocess.run([SCRIPT], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_side_may_include_itself_and_the_shared_folders(check):
    edges = [f"{side} {shared}" for side in ["enclave", *UNTRUSTED] for shared in SHARED]
    assert check(including(*edges, "cli host", "host local", "wire base", "enclave/api enclave/task")) == []


@pytest.mark.parametrize(
    ("sources", "targets"), [(UNTRUSTED, ["enclave"]), (["enclave"], UNTRUSTED), (SHARED, ["enclave", *UNTRUSTED])]
)
def test_every_crossing_is_named_with_its_line(check, sources, targets):
    pairs = [(source, target) for source in sources for target in targets]
    assert set(check(including(*map(" ".join, pairs)))) == {
        f'src/{source}/{number}.c:1: #include "{target}/it.h": {source} must not include {target}, '
        "which is across the trust boundary"
        for number, (source, target) in enumerate(pairs)
    }


@pytest.mark.parametrize(
    "line",
    [
        '#include "../../host/it.h"',
        '#include "base/../host/it.h"',
        '#include "./../../../src/host/it.h"',
        "#include <host/it.h>",
        "#include <../src/host//it.h>",
        '  #  include"host/it.h"',
        '/* why */ # /* not */ include "host/it.h" // now',
        '#include \\\n "host/it.h"',
        '#include_next "host/it.h"',
    ],
)
def test_no_spelling_gets_round_the_boundary(check, line):
    [problem] = check({"enclave/api/a.c": f"/* one\n two */\n{line}\n", "host/it.h": "", "base/it.h": ""})
    assert problem.startswith("src/enclave/api/a.c:3: ")
    assert "enclave must not include host" in problem


def test_a_link_counts_as_the_file_that_it_leads_to(check, tmp_path):
    files = {"enclave/a.c": '#include "near.h"\n', "host/it.h": ""}
    assert check(files) == []
    (tmp_path / "a tree/src/enclave/near.h").symlink_to("../host/it.h")
    assert "enclave must not include host" in check(files)[0]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"enclave/a.c": "#include NAME\n"}, "a macro hides"),
        ({"enclave/a.c": '#include "t.x"\n', "enclave/t.x": '#include "host/it.h"\n'}, "must not include host"),
        ({"enclave/a.S": '#include "../../tests/it.h"\n', "../tests/it.h": ""}, "must not include tests/"),
        ({"enclave/a.c": "#include <cloister.h>\n", "../include/cloister.h": ""}, "must not include library"),
        ({"fresh/a.c": '#include "host/it.h"\n'}, "fresh is on neither side"),
    ],
)
def test_no_detour_gets_round_the_boundary(check, files, complaint):
    [problem] = check(files | {"host/it.h": ""})
    assert complaint in problem


def test_comments_and_the_systems_headers_do_not_count(check):
    code = '// #include "host/it.h"\n/*\n#include "host/it.h"\n*/\n#include <openssl/ssl.h>\n'
    assert check({"enclave/a.c": code, "host/it.h": ""}) == []


def test_a_cycle_is_printed_with_its_lines_and_no_others(check):
    edges = ["enclave/a enclave/b", "enclave/b enclave/c", "enclave/c enclave/a", "enclave/a base"]
    assert check(including(*edges)) == [
        "a cycle of folders: src/enclave/b -> src/enclave/c -> src/enclave/a -> src/enclave/b",
        '  src/enclave/b/1.c:1: #include "enclave/c/it.h"',
        '  src/enclave/c/2.c:1: #include "enclave/a/it.h"',
        '  src/enclave/a/0.c:1: #include "enclave/b/it.h"',
    ]


@pytest.mark.parametrize(
    "edges",
    [
        ["base wire", "wire base"],
        ["cli cli/kit", "cli/kit cli"],
        ["cli/docs/deep cli/kit", "cli/kit cli/docs/deep"],
        ["host/inner client", "client host"],
        ["cli cli/kit", "cli/kit client", "client cli"],
    ],
)
def test_a_cycle_is_found_at_any_depth(check, edges):
    assert check(including(*edges))[0].startswith("a cycle of folders: ")


def test_separate_cycles_are_all_printed(check):
    lines = check(including("base wire", "wire base", "cli host", "host cli"))
    assert sum(line.startswith("a cycle") for line in lines) == 2
