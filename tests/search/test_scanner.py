import random
import re

import pytest

KEPT_BYTES = 64 * 1024


@pytest.mark.parametrize(
    ("pattern", "options", "matching", "others"),
    [
        ("école", "i", ["ÉCOLE", "École"], ["ecole"]),
        ("ΟΔΟΣ", "i", ["οδος", "οδοσ"], ["οδο"]),
        ("[^é]", "i", ["e"], ["É", "é"]),
        ("(?i)abc", "", ["ABC"], ["AB"]),
        ("café", "w", ["un café.", "«café»", "café"], ["cafés", "décafé"]),
        (r"\bé\w+\b", "", ["l'été"], ["thé", "véto"]),
        (r"^(\b\w+\b\s*)+$", "", ["one two  été "], ["one, two", " one"]),
        ("(^|,)x(,|$)", "", ["x", "a,x", "x,b"], ["ax", "a,xb"]),
        ("^.{3}$", "", ["abc", "é€😀"], ["€", "éa", "abcd"]),
        ("^[[:upper:]][[:lower:]]+$", "", ["Émile", "Ян"], ["émile", "ÉM"]),
        ("^[[:punct:]]+$", "", ["_!«…"], ["! "]),
        (r"^[\w.-]+@\d+?x$", "", ["a.b-c@12x"], ["a@x", "a b@1x"]),
        (r"[]a]\x41\x{20AC}\t", "", ["]A€\t"], ["bA€\t"]),
        (r"(?:a|b)(?P<n>c){x}", "", ["ac{x}"], ["ac"]),
        ("a.*b", "", ["a\rb"], ["b\ra"]),
        ("a.c", "F", ["a.c"], ["abc"]),
        ("", "", ["", "a"], []),
        ("a^b", "", [], ["a^b", "ab"]),
        ("\ufeffone\r\ntwo\r\n", "F", ["one", "two"], ["three", ""]),
    ],
)
def test_pattern_language(scan, pattern, options, matching, others):
    document = "".join(line + "\r\n" for line in others + matching)
    assert scan(pattern, document, options, piece=5).texts == [line.encode() for line in matching]


def test_bytes_that_are_not_utf8_match_themselves_and_a_dot(scan):
    document = b"caf\xe9 au lait\ndon\x92t\ncaf\xc3\xa9s\ncut \xe2\x82"
    assert scan(b"caf\xe9", document, "w").texts == [b"caf\xe9 au lait"]
    assert scan("don.t|^cut ..$", document, piece=1).texts == [b"don\x92t", b"cut \xe2\x82"]
    assert scan("caf", document, "w").texts == []


def test_broken_utf16_becomes_replacement_characters(scan):
    document = b"\xff\xfe" + b"a\0\x00\xd8b\0\n\0" + b"\x00\xdca\0!"
    assert scan("a", document, piece=1).lines == [(1, 2, 6, "a\ufffdb".encode()), (2, 10, 5, "\ufffda\ufffd".encode())]


def test_documents_without_text_have_no_lines(scan):
    results = scan.each("^", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\n", b"\xef\xbb"], "c")
    assert [found.count for found in results] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("pattern", ["needle", "ne+dle"])
def test_no_match_spans_two_documents(scan, pattern):
    assert [found.count for found in scan.each(pattern, ["a nee", "dle", "needle", "b"])] == [0, 0, 1, 0]


@pytest.mark.parametrize(("options", "max_count", "count"), [("l", 0, 1), ("c", 2, 2), ("n", 2, 2), ("o", 2, 2)])
def test_scanner_asks_for_no_more_than_it_needs(scan, options, max_count, count):
    found = scan("hit", "hit\n" * 10_000, options, max_count=max_count, piece=100)
    assert found.count == count
    assert found.bytes_read < 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("piece", [50, 200_000])
def test_lines_around_the_longest_kept_come_out_whole(scan, encoding, piece):
    lines = ["é" * (KEPT_BYTES // 2 - 2) + "x" * extra for extra in range(1, 8)]
    for end in ["\n", "\r\n"]:
        assert scan("x", end.join(lines).encode(encoding), piece=piece).texts == [line.encode() for line in lines]


@pytest.mark.unsanitized("the sanitizer cannot start under a limit on memory")
@pytest.mark.parametrize("pattern", ["needle", r"^a.*\bneedle$"])
def test_line_of_100_mb_needs_no_memory_of_its_size(scan, pattern):
    line = b"a" * 100_000_000 + b" needle"
    budget = ["env", f"CLOISTER_ENCLAVE_MEMORY={16 << 20}", "prlimit", f"--data={32 << 20}"]
    found = scan(pattern, b"first\n" + line + b"\r\nlast", wrapper=budget)
    assert [report[:3] for report in found.lines] == [(2, 6, len(line))]
    assert found.texts[0].count(b"a") == 100_000_000


def test_string_that_defeats_the_filter_is_still_found(scan):
    string = b"a" * 1000 + b"b" + b"a" * 7000
    assert scan(string, b"a" * 3_000_000 + string + b"a" * 5000 + string, "o").count == 2


def test_patterns_that_all_match_everywhere_lose_no_line(scan):
    lines = ["a" * 3000, "b" * 20_000, "ba", "a" * 500, "", "xy" * 9000 + "z"]
    patterns = "\n".join(["a" * length for length in range(2, 100)] + ["(xy)+z"])
    assert [line[0] for line in scan(patterns, "\n".join(lines)).lines] == [1, 4, 6]


@pytest.mark.parametrize("options", ["F", "Fi", "Fw"])
def test_a_thousand_literals(scan, options):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(2000)]
    lines = [f"{rng.choice(words)}{rng.choice(['', 's'])} {rng.choice(words).upper()}" for _ in range(3000)]
    wanted = set(words[:1000])
    is_match = {
        "F": lambda line: line[:9] in wanted,
        "Fi": lambda line: line[:9] in wanted or line[-9:].lower() in wanted,
        "Fw": lambda line: line.split()[0] in wanted,
    }[options]
    found = scan("\n".join(words[:1000]), "\n".join(lines), options)
    assert found.texts == [line.encode() for line in lines if is_match(line)]


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ("ok\n(a", "", "malformed: pattern 2 ((a): a ( is not closed"),
        ("a)", "", "a ) closes no group"),
        ("[a", "", "a [ is not closed"),
        ("[z-a]", "", "a range ends before it starts"),
        ("[[:colour:]]", "", "there is no class [:colour:]"),
        ("[:space:]", "", "two pairs of brackets"),
        (b"[\xe9]", "", "a byte that is not UTF-8"),
        ("*.txt", "", "a * has nothing before it to repeat"),
        ("a{3,2}", "", "least is above its most"),
        ("a\\", "", "a backslash has no character after it"),
        (r"\q", "", r"\q is not a known escape"),
        (r"\x{110000}", "", r"\x needs the number of a character"),
        (r"(a)\1", "", r"unsupported: pattern 1 ((a)\1): back-references"),
        ("a(?=b)", "", "look-ahead and look-behind"),
        (r"\p{L}", "", "Unicode properties"),
        (r"a\nb", "", "within one line"),
        ("a{1001}", "", "limit: pattern 1 (a{1001}): a count is above the limit of 1000"),
        ("(" * 33 + ")" * 33, "", "nested deeper than the limit of 32"),
        ("a" + "{1,2}" * 300, "", "it is too complex"),
        (r"(\b.?){1000}", "", "it is too complex"),
        ("a\n((ab|c){1000}){1000}", "", "pattern 2 (((ab|c){1000}){1000}): it is too costly"),
        ("a" * 8193, "F", "pattern 1 has 8193 bytes, and the limit is 8192"),
        ("a\n" * 10_001, "", "more patterns than the limit of 10000"),
        (("a" * 99 + "\n") * 3000, "", "the limit is 262144"),
        ("", "o", "may not be empty"),
        ("a", "oi", "-i and -w do not apply"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_or_costly_pattern_is_refused_with_its_reason(scan, pattern, options, message):
    with pytest.raises(scan.refused, match=re.escape(message)):
        scan(pattern, "text", options)
