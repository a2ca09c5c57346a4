"""The limits of documents, searches, files and key-value storage."""

from edges import TINY, edge

from harness import filer
from harness.documents import Collection
from harness.filer import Step
from harness.keeper import Value, items
from harness.units import KIB, MIB


def shelf(rig):
    return Collection(rig.server, rig.name).create()


@edge("Collections of a tenant", "1,024", 413, "1024 collections, which is the limit", adds_one=True, is_costly=True)
def collections(rig, number):
    return Collection(rig.server, f"shelf-{number}", rig.tenant.token).ask("PUT")


@edge("Collections of a tenant", "256", 413, "256 grants, which is the limit", adds_one=True, is_costly=True)
def grants(rig, number):
    rig.server.deploy(f"granted-{number}", TINY)
    return shelf(rig).ask("PUT", f"/grants/granted-{number}")


@edge("Collections of a tenant", "128", 413, "longer than the limit of 128")
def collection_token_label(rig, size):
    return shelf(rig).ask("POST", "/tokens", {"label": "x" * size})


@edge("A document's name", "1 KiB", 400, "longer than 1024 bytes")
def document_name(rig, size):
    return shelf(rig).ask("PUT", f"/documents/{'n' * size}", b"")


@edge("A document's name", "1 KiB", 413, "1024")
def prefix(rig, size):
    return shelf(rig).ask("GET", "/documents", prefix="n" * size)


@edge("A page of a list", "1,000", 400, "from 1 to 1000")
def page(rig, count):
    return shelf(rig).ask("GET", "/documents", limit=count)


@edge("A search's body as JSON", "32 KiB", 413, "larger than the limit of 32768")
def search_body(rig, size):
    return shelf(rig).ask("POST", "/search", b'{"patterns":["x"]}'.ljust(size))


@edge("Patterns of a search", "10,000", 413, "the limit of 10000", is_costly=True)
def patterns(rig, count):
    return shelf(rig).try_search(*(f"word{i}" for i in range(count)), fixed=True)


@edge("Patterns of a search", "8 KiB", 413, "the limit is 8192")
def pattern_bytes(rig, size):
    return shelf(rig).try_search("x" * size, fixed=True)


@edge("Patterns of a search", "256 KiB", 413, "262144", is_costly=True)
def query_bytes(rig, size):
    words = [f"{i:060}" for i in range(4 * KIB - 1)]
    return shelf(rig).try_search(*words, "x" * (size - 64 * len(words) - 4), fixed=True)


@edge("In a pattern", "1,000", 413, "above the limit of 1000")
def repeat_count(rig, count):
    return shelf(rig).try_search(f"a{{{count}}}")


@edge("In a pattern", "32", 413, "deeper than the limit of 32")
def nested_groups(rig, depth):
    return shelf(rig).try_search("(" * depth + "a+" + ")" * depth)


@edge("In a pattern", "1,024", 413, "the limit of 1024")
def class_ranges(rig, count):
    return shelf(rig).try_search(f"[{''.join(chr(0x4E00 + 2 * i) for i in range(count))}]")


@edge("A guest's `read`", "16 MiB", None, "the limit is 16777216", is_costly=True)
def guest_read(rig, size):
    server = rig.start_server(memory="256M")
    server.deploy("librarian")
    collection = Collection(server, "shelf").create()
    collection.put("large", bytes(17 * MIB))
    collection.ask("PUT", "/grants/librarian").ok()
    return server.call("librarian", "read", collection="shelf", name="large", offset=0, length=size)


def _errno(rig, *steps):
    *first, last = filer.run(rig.server, "filer", *steps)
    assert not any(first), first
    return last if last.startswith("E") else None


@edge("A name; a path", "4 KiB", None, "ENAMETOOLONG")
def path_bytes(rig, size):
    return _errno(rig, Step("put", "folder/file"), Step("stat", "folder".ljust(size - 4, "/") + "file"))


@edge("A name; a path", "4 KiB", None, "ENAMETOOLONG")
def link_target(rig, size):
    return _errno(rig, Step("symlink", f"link-{size}", ("a/" * size)[:size]))


@edge("Symbolic links followed", "40", None, "ELOOP")
def links_followed(rig, count):
    links = [Step("symlink", f"chain-{count}/{i + 1}", str(i)) for i in range(count)]
    return _errno(rig, Step("put", f"chain-{count}/0"), *links, Step("stat", f"chain-{count}/{count}"))


def _read_once(server, function, size):
    server.deploy("measurer")
    return {size: None, size - 1: "fewer bytes"}[server.call("measurer", function, length=size)]


@edge("One `read`", "16 MiB", None, "fewer bytes")
def one_read(rig, size):
    return _read_once(rig.start_server(), "read-once", size)


@edge("One `read`", "64 KiB", None, "fewer bytes")
def one_read_from_a_stream(rig, size):
    return _read_once(rig.server, "stream-once", size)


@edge("A time", "18,446,744,072", None, "overflow")
def file_time(rig, seconds):
    rig.server.deploy("measurer")
    return rig.server.call("measurer", "set-time", seconds=seconds)


def _set_many(rig, values):
    return rig.server.call("keeper", "set-many", bucket="", items=items(values))


@edge("A batch", "256", None, "the limit is 256")
def batch_keys(rig, count):
    return _set_many(rig, {str(i): Value("x", 1) for i in range(count)})


@edge("A batch", "512 KiB", None, "524288")
def batch_bytes(rig, size):
    each = 8 * KIB
    sizes = [each] * 63 + [size - 63 * each]
    return _set_many(rig, {f"{i:02}": Value("x", cost - 2 - 24) for i, cost in enumerate(sizes)})


@edge("A pattern file", "32 MiB", None, f"larger than the limit of {32 * MIB}", then_fails="the body is larger")
def pattern_file(rig, size):
    (rig.folder / "patterns").write_bytes(("x" * (size // 2)).encode("utf-16")[:size])
    return rig.server.cli("docs", "search", shelf(rig).name, "-f", rig.folder / "patterns")
