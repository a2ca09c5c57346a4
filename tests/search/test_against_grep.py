"""Random patterns, texts and cuts, against GNU grep. SEARCH_SEEDS asks for more of them."""

import os
import random
import subprocess

import pytest

SEEDS = range(int(os.environ.get("SEARCH_SEEDS", "4")))
LETTERS = "aaabbAB1_éÉяЯ語𝐚"
OTHERS = "   ,-\t€«😀"
# A letter that no pattern names, so that a byte which is not UTF-8 can take its place.
STAND_IN = "א"
CLASSES = [
    ".",
    ".",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    "[ab]",
    "[^a]",
    "[^é ]",
    "[a-b1]",
    "[é€]",
    "[[:alpha:]]",
    "[[:digit:],]",
]
BOUNDARIES = ["^", "$", r"\b", r"\b", r"\B", r"\<", r"\>"]
REPEATS = ["*", "+", "?", "{2}", "{1,2}", "{2,}", "{,2}"]


def random_regex(rng, depth=2):
    def item():
        kind = rng.random()
        if kind < 0.17:
            return rng.choice(BOUNDARIES)
        if kind < 0.32 and depth:
            return f"({random_regex(rng, depth - 1)})" + rng.choice(["", "", "?", "+", "*"])
        atom = rng.choice(CLASSES) if kind < 0.55 else rng.choice(LETTERS + OTHERS)
        return atom + (rng.choice(REPEATS) if rng.random() < 0.3 else "")

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 1, 2])))


def random_lines(rng):
    alphabet = LETTERS + OTHERS + STAND_IN
    lengths = [0, 1, 2, 3, 4, 6, 10, 100]
    return ["".join(rng.choices(alphabet, k=rng.choice(lengths))) for _ in range(150)] + [rng.choice(alphabet) * 2]


def grep(pattern, options, lines):
    if options == "w":
        # What grep's manual says of -w. The program overlooks an empty match where a longer one starts.
        pattern, options = rf"(^|\W)({pattern})(\W|$)", ""
    done = subprocess.run(
        ["grep", f"-n{options}" + ("" if "F" in options else "E"), "-e", pattern],
        input="\n".join(lines).encode(),
        capture_output=True,
        env={"LC_ALL": "C.UTF-8", "PATH": os.environ["PATH"]},
        check=False,
        timeout=10,
    )
    assert done.returncode < 2, done.stderr
    return [int(row.split(b":")[0]) for row in done.stdout.splitlines()]


def save(rng, lines, encoding):
    """One way to store the lines: the document, and each line as the scanner should report it."""
    is_bytes = encoding == "utf-8"
    stand_in = rng.choice([STAND_IN.encode(), b"\xe9", b"\x92", b"\xc3", b"\xff"]) if is_bytes else STAND_IN.encode()
    document = "\ufeff".encode(encoding) if not is_bytes or rng.random() < 0.5 else b""
    reports = []
    for number, line in enumerate(lines, 1):
        text = line.encode().replace(STAND_IN.encode(), stand_in)
        stored = text if is_bytes else line.encode(encoding)
        reports.append((number, len(document), len(stored), text))
        document += stored + rng.choice(["\n", "\r\n"] + [""] * (number == len(lines))).encode(encoding)
    return document, reports


def compare(scan, rng, pattern, options):
    lines = random_lines(rng)
    numbers = grep(pattern, options, lines)
    saved = [save(rng, lines, encoding) for encoding in ["utf-8", "utf-8", rng.choice(["utf-16-le", "utf-16-be"])]]
    mode = rng.choice("nnnncl")
    max_count = rng.choice([0, 0, 0, 3])
    numbers = numbers[: 1 if mode == "l" else max_count or None]
    piece = rng.choice([1, 7, 300, 100_000])
    results = scan.each(pattern, [document for document, _ in saved], options + mode, max_count, piece)
    for found, (_, reports) in zip(results, saved, strict=True):
        assert found.lines == [reports[number - 1] for number in numbers if mode == "n"], (pattern, options)
        assert found.count == len(numbers), (pattern, options)


@pytest.mark.parametrize("seed", SEEDS)
def test_regexes_match_the_lines_that_grep_does(scan, seed):
    rng = random.Random(seed)
    refusals = []
    for _ in range(25):
        try:
            compare(scan, rng, random_regex(rng), rng.choice(["", "", "i", "w"]))
        except scan.refused as refusal:
            refusals.append(str(refusal))
        except subprocess.TimeoutExpired as timeout:
            pytest.skip(f"grep itself does not finish: {timeout.cmd}")
    # About one in 150 has boundaries inside repeated groups that are too large once spelled out.
    assert len(refusals) <= 2
    assert all("it is too co" in refusal for refusal in refusals)


@pytest.mark.parametrize("seed", SEEDS)
def test_strings_match_the_lines_that_grep_does(scan, seed):
    rng = random.Random(seed)
    for _ in range(15):
        strings = ["".join(rng.choices(LETTERS + OTHERS, k=rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 5]))]
        compare(scan, rng, "\n".join(strings), "F" + rng.choice(["", "", "", "i", "w", "iw"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_occurrences_are_counted_without_overlaps(scan, seed):
    rng = random.Random(seed)
    for _ in range(25):
        alphabet = rng.choice([b"\0", b"\0\0\0\0\0\0\n", b"\xff\xfe", b"ab\r\n"])
        documents = [bytes(rng.choices(alphabet, k=rng.choice([0, 2, 70, 3000]))) for _ in range(6)]
        string = bytes(rng.choices(alphabet, k=rng.choice([1, 2, 3, 4, 5, 9, 40])))
        results = scan.each(string, documents, "o", piece=rng.choice([1, 7, 300, 100_000]))
        assert [found.count for found in results] == [document.count(string) for document in documents], string
