"""A report over a collection that has been granted to this app."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

import wit_world
from componentize_py_types import Err
from wit_world.imports import collections as docs

READ_BYTES = 1 << 20


def documents(collection: docs.Collection) -> Iterator[docs.Document]:
    after: str | None = ""
    while after is not None:
        listing = collection.list("", after)
        yield from listing.documents
        after = listing.next


def rows(collection: docs.Collection, document: docs.Document) -> Iterator[tuple[str, Decimal]]:
    data = b"".join(collection.read(document.name, at, READ_BYTES) for at in range(0, document.bytes, READ_BYTES))
    text = data.decode(errors="replace").removeprefix("\ufeff")
    table = csv.DictReader(io.StringIO(text, newline=""), restval="")
    try:
        for row in table:
            amount = Decimal(row["amount"])
            if not amount.is_finite():
                raise ValueError
            yield row["category"], amount
    except (KeyError, ValueError, ArithmeticError, csv.Error):
        raise Err(docs.Error_Other(f"{document.name}, line {table.line_num}: needs a category and an amount")) from None


class WitWorld(wit_world.WitWorld):
    def expenses(self, collection: str) -> list[wit_world.Total]:
        amounts: defaultdict[str, Decimal] = defaultdict(Decimal)
        entries: defaultdict[str, int] = defaultdict(int)
        try:
            with docs.open(collection) as opened:
                for document in documents(opened):
                    if document.name.lower().endswith(".csv"):
                        for category, amount in rows(opened, document):
                            amounts[category] += amount
                            entries[category] += 1
        except Err as error:
            # Raising Err gives the `err` case of the result. Every case of the collection's error holds a message.
            raise Err(error.value.value) from None
        largest_first = sorted(amounts, key=lambda category: -amounts[category])
        return [wit_world.Total(category, entries[category], str(amounts[category])) for category in largest_first]
