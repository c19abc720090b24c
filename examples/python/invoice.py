"""Writes one order's invoice, with a gapless number from `sequence serve`. It is safe to run again after any crash."""

from __future__ import annotations

import argparse
import sqlite3
import sys

from sequence_client import SequenceClient, SequenceError

TABLE = """CREATE TABLE IF NOT EXISTS invoices (
    order_id TEXT PRIMARY KEY, number TEXT NOT NULL UNIQUE, cents INTEGER NOT NULL CHECK (cents > 0)
)"""


def invoice(numbers: SequenceClient, books: sqlite3.Connection, order_id: str, cents: int) -> str:
    # Each attempt at one order has the same id, so it gets the same number.
    number = numbers.generate("invoice", "", request_id=f"{order_id}:{cents}")
    try:
        with books:
            if not books.execute("SELECT 1 FROM invoices WHERE number = ?", (number,)).fetchone():
                books.execute("INSERT INTO invoices VALUES (?, ?, ?)", (order_id, number, cents))
    except sqlite3.IntegrityError as refusal:
        # No attempt can succeed, so tell the auditor why this number has no invoice.
        numbers.void("invoice", number, f"order {order_id} was refused: {refusal}")
        raise
    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "books", "order_id"):
        parser.add_argument(name)
    parser.add_argument("cents", type=int)
    args = parser.parse_args()
    try:
        books = sqlite3.connect(args.books)
        books.execute(TABLE)
        print(invoice(SequenceClient(args.url), books, args.order_id, args.cents))
    except (SequenceError, OSError, sqlite3.Error) as failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
