"""`cloister docs`, as docs/cli.md describes it."""

import codecs
import contextlib
import gzip
import itertools
import json
import os
import pty
import random
import signal
import subprocess
import tty

import pytest

from harness import paths
from harness.polling import PATIENCE_S

APPS = ["hello"]
NUMBERS = itertools.count()


class Docs:
    """docs("put", …) runs a command on a new collection, in the test's folder."""

    def __init__(self, server, folder):
        self.server, self.folder, self.name = server, folder, f"c{next(NUMBERS)}"
        self("create")

    def command(self, verb, *arguments):
        return [paths.CLOISTER, "--data", self.server.data, "docs", verb, self.name, *arguments]

    def __call__(self, verb, *arguments, stdin=b"", status=0):
        done = subprocess.run(
            self.command(verb, *arguments), input=stdin, capture_output=True, cwd=self.folder, check=False
        )
        assert status in (None, done.returncode), done.stderr
        return done

    def start(self, verb, *arguments):
        pipe = subprocess.PIPE
        return subprocess.Popen(self.command(verb, *arguments), stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.folder)

    def on_terminal(self, verb, *arguments):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        shown = b""
        with subprocess.Popen(self.command(verb, *arguments), stdout=theirs, stderr=theirs, cwd=self.folder):
            os.close(theirs)
            with contextlib.suppress(OSError):
                while piece := os.read(ours, 65536):
                    shown += piece
        os.close(ours)
        return shown

    def store(self, name, contents):
        self("put", "--name", name, stdin=contents)

    def names(self, *arguments):
        return [each["name"] for each in json.loads(self("ls", "--json", *arguments).stdout)["documents"]]


@pytest.fixture
def docs(server, tmp_path):
    return Docs(server, tmp_path)


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)


def read(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_folder_comes_back_as_it_went(docs, tmp_path):
    files = {"in/empty": b"", "in/a b/é?%.txt": b"x", "in/large": random.Random(1).randbytes(700_001), "in/z": b"z"}
    write(tmp_path, files)
    (tmp_path / "in/link").symlink_to(tmp_path / "in/z")
    stored = docs("put", "in/", "--json")
    assert json.loads(stored.stdout) == {"documents": 4, "bytes": 700_003, "replaced": 0}
    assert stored.stderr == b"cloister: warning: leaving out in/link, which is not a regular file\n"
    docs("get", "--folder", "out")
    assert read(tmp_path / "out") == files
    assert docs("get", "in/large").stdout == files["in/large"]
    assert b"replacing 2" in docs("put", "in/z", "in/large", "--prefix", "in/").stdout


def test_ls_pages_and_rm_removes(docs, tmp_path):
    names = [f"{number:04}" for number in range(1100)]
    write(tmp_path, dict.fromkeys(names, b"x"))
    docs("put", *names)
    assert [line.split()[-1] for line in docs("ls").stdout.decode().splitlines()] == ["NAME", *names]
    assert docs.names("--limit", "1001") == names[:1001]
    assert docs.names("--prefix", "001", "--after", "0016") == ["0017", "0018", "0019"]
    assert b"--after 0001" in docs("ls", "--limit", "2").stderr
    docs("rm", "1000", "1001")
    assert docs("rm", "--prefix", "0").stdout == b"Removed 1000 documents\n"
    docs("rm", "--prefix", "", status=2)
    docs("rm", status=1)
    assert docs.names() == names[1002:]
    assert docs.name in docs.server.cli("docs", "ls").stdout.split()
    docs("rm", "--yes")
    docs("ls", status=5)


def test_put_sends_nothing_if_a_name_is_bad(docs, tmp_path):
    write(tmp_path, {"a/same": b"1", "b/same": b"2", "c/fine": b"3", "c/\x1b[2J": b"4"})
    assert b"would both be named same" in docs("put", "a/same", "b/same", status=1).stderr
    refusal = docs("put", "c", status=1).stderr
    assert b"control character" in refusal
    assert b"\x1b" not in refusal
    assert b"--name" in docs("put", status=1).stderr
    docs("put", "a", "absent", status=5)
    assert docs.names() == []


def test_put_warns_of_compressed_files(docs, tmp_path):
    files = {"a.pdf": b"%PDF-1.7", "b.docx": b"PK\3\4", "c": b"PK\3\4" + bytes(300_000), "plain.zip": b"text"}
    write(tmp_path, files)
    warnings = docs("put", *files).stderr.decode().splitlines()
    assert [line.split()[2:6:3] for line in warnings] == [["a.pdf", "(PDF),"], ["b.docx", "(DOCX),"], ["c", "(zip),"]]
    assert b"input is compressed (gzip)" in docs("put", "--name", "d", stdin=gzip.compress(b"x")).stderr


def test_progress_shows_only_on_a_terminal(docs, tmp_path):
    write(tmp_path, {"large": bytes(1 << 20)})
    assert b"% " in docs.on_terminal("put", "large")
    assert docs("put", "large").stderr == b""


def test_interrupted_put_keeps_the_old_document(docs):
    docs.store("a", b"old")
    with docs.start("put", "--name", "a") as put:
        put.stdin.write(bytes(1 << 20))
        put.stdin.flush()
        put.terminate()
        put.wait()
    assert docs("get", "a").stdout == b"old"


def test_get_stays_inside_its_folder(docs, tmp_path):
    for name in ["../up", f"{tmp_path}/rooted", "a/../../up", "link/through", "leaf", "ok"]:
        docs.store(name, b"new")
    write(tmp_path, {"outside/leaf": b"old"})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(tmp_path / "outside")
    (tmp_path / "out/leaf").symlink_to(tmp_path / "outside/leaf")
    assert b"4 of 6 documents were not saved" in docs("get", "--folder", "out", status=1).stderr
    assert read(tmp_path) == {"outside/leaf": b"old", "out/leaf": b"new", "out/ok": b"new"}


def test_failed_get_leaves_the_file_as_it_was(docs, tmp_path):
    docs.store("large", bytes(1 << 20))
    write(tmp_path, {"file": b"old"})
    (tmp_path / "file").chmod(0o600)
    docs("get", "absent", "-o", "file", status=5)
    limited = subprocess.run(
        ["prlimit", "--fsize=100000", "--core=0", *docs.command("get", "large", "-o", "file")],
        cwd=tmp_path,
        check=False,
    )
    assert limited.returncode == -signal.SIGXFSZ
    assert read(tmp_path) == {"file": b"old"}
    docs("get", "large", "-o", "file")
    assert read(tmp_path) == {"file": bytes(1 << 20)}
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments", [("get", "a"), ("search", "x")])
def test_reply_that_is_cut_short_is_an_error(start_server, tmp_path, arguments):
    docs = Docs(start_server(may_exit=True), tmp_path)
    docs.store("a", (b"x" * 999 + b"\n") * 30_000)
    with docs.start(*arguments) as reader:
        assert reader.stdout.read(1)
        docs.server.stop()
        _, complaint = reader.communicate(timeout=PATIENCE_S)
    assert reader.returncode == (3 if arguments[0] == "get" else 2)
    assert b"the reply is incomplete" in complaint


def test_search_agrees_with_grep(docs, tmp_path):
    rng = random.Random(7)
    words = ["ab", "Ab", "abc", "b-c", "c_d", "42", "é", "É", "", "\t"]

    def text(lines):
        return "\n".join(" ".join(rng.choices(words, k=rng.randrange(5))) for _ in range(lines)).encode()

    write(tmp_path, {f"d/{number}": text(lines) for number, lines in enumerate([0, 1, 30, 12_000])})
    docs("put", "d")
    patterns = ["ab", "^Ab", "c$", "b-c|42", "[0-9]{2} a", "é+", "a.c", "^$", "absent", "(ab ){2}", ""]
    for _ in range(25):
        flags = rng.sample(["-i", "-nb", "-n", "-c", "-l", "-m2", "-in"], rng.randrange(3))
        chosen = rng.sample(patterns, rng.randint(1, 2))
        flags += ["-w"] if rng.random() < 0.3 and not {"", "^$", "(ab ){2}"} & set(chosen) else []
        query = ["-rE", *flags, *itertools.chain(*(["-e", pattern] for pattern in chosen))]
        expected = subprocess.run(
            ["grep", *query, "d"], cwd=tmp_path, capture_output=True, env={"LC_ALL": "C.UTF-8"}, check=False
        )
        found = docs("search", *query, status=expected.returncode)
        assert sorted(found.stdout.splitlines()) == sorted(expected.stdout.splitlines()), query


def test_search_exits_as_grep_does(docs):
    docs.store("a", b"a.c\n--x\nabc\n")
    assert docs("search", "-Fn", "a.c").stdout == b"a:1:a.c\n"
    assert docs("search", "-be", "--x", "--no-filename").stdout == b"4:--x\n"
    for arguments in [("absent",), ("-m0", "a"), ("a", "--prefix", "b"), ("-f", "/dev/null")]:
        nothing = docs("search", *arguments, status=1)
        assert nothing.stdout + nothing.stderr == b""
    for arguments in [("(",), (), ("-EF", "a"), ("-iz", "a"), ("-f", "absent"), ("-e", "a", "b"), ("-m",)]:
        assert docs("search", *arguments, status=2).stderr.startswith(b"cloister: ")
    assert docs.server.cli("docs", "search", "absent", "a").returncode == 2


@pytest.mark.parametrize(
    "saved",
    [
        "één\ntwo".encode(),
        "één\r\ntwo\r\n".encode("utf-8-sig"),
        "één\r\ntwo\r\n".encode("utf-16"),
        codecs.BOM_UTF16_BE + "één\ntwo\n".encode("utf-16-be"),
    ],
)
def test_pattern_file_works_however_it_was_saved(docs, tmp_path, saved):
    docs.store("a", "één\nnone\ntwo\n".encode())
    write(tmp_path, {"patterns": saved})
    assert docs("search", "-nf", "patterns").stdout.decode() == "a:1:één\na:3:two\n"


def test_search_counts_bytes_and_tells_its_statistics(docs):
    docs.store("a", b"\0\xff\n\0\xff\n\0")
    found = docs("search", "--hex", "00 FF 0a", "--stats")
    assert found.stdout == b"a:2\n"
    assert [b"Bytes", b"7"] in [line.split() for line in found.stderr.splitlines()]
    assert b"pairs of hex digits" in docs("search", "--hex", "0ff", status=2).stderr


def test_json_keeps_a_long_line_whole(docs):
    line = 'x"' + "€𝄞" * 60_000
    docs.store("a", f"\n{line}\n".encode())
    *found, last = map(json.loads, docs("search", "-n", "x", "--json").stdout.splitlines())
    assert found == [{"document": "a", "line": 2, "offset": 1, "text": line}, {"document": "a", "count": 1}]
    assert last["statistics"]["matches"] == 1


def test_closed_pipe_ends_a_search_quietly(docs):
    docs.store("a", b"x\n" * 500_000)
    with docs.start("search", "x") as search:
        assert search.stdout.readline() == b"a:x\n"
        search.stdout.close()
        assert search.stderr.read() == b""
    assert search.returncode == -signal.SIGPIPE


def test_documents_cannot_drive_a_terminal(docs):
    text = b"x\t\x1b[2J\xc2\x9b\x9b\ry\r\n"
    docs.store("a\u202eb", text)
    shown = b"x\t\\u001b[2J\\u009b\\ufffd\\u000dy\n"
    assert docs.on_terminal("search", "x") == b"a\\u202eb:" + shown
    assert docs.on_terminal("get", "a\u202eb") == shown
    assert docs.on_terminal("ls").endswith(b"a\\u202eb\n")
    assert docs("search", "x", "--no-filename").stdout == text.replace(b"\r\n", b"\n")
    assert docs("get", "a\u202eb").stdout == text


def test_tokens_and_grants_are_given_and_revoked(docs, tmp_path):
    docs.store("a", b"x")
    write(tmp_path, {"read": docs("token", "auditor").stdout, "write": docs("token", "--write").stdout})
    assert docs("search", "x", "--token-file", "read").stdout == b"a:x\n"
    docs("put", "--name", "b", "--token-file", "read", status=4)
    docs("put", "--name", "b", "--token-file", "write")
    row = next(line.split() for line in docs("ls", "--tokens").stdout.splitlines() if b"auditor" in line)
    docs("revoke", "--token-id", row[0])
    docs("get", "a", "--token-file", "read", status=4)
    docs("grant", "hello", "--write")
    assert docs("ls", "--grants").stdout.splitlines()[1].split()[::2] == [b"hello", b"write"]
    docs("revoke", "hello")
    assert json.loads(docs("ls", "--grants", "--json").stdout) == {"grants": []}
