"""A client of `sequence serve` on the standard library alone, Python 3.9 or later.

As a program, it prints one serial, then two more, then the next value of the key of that name.
"""

from __future__ import annotations

import argparse
import datetime
import ipaddress
import json
import re
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

# Longer than the server's own timeout, so that its account of a failure comes first.
TIMEOUT_SECONDS = 30


class SequenceError(Exception):
    """The server gave no number. A `status` of 503 may pass by itself; `kind` is `Http` if a proxy answered."""

    def __init__(self, status: int, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.status = status
        self.kind = kind


class SequenceClient:
    """Share one between threads. A call that fails may leave a gap, and is safe to make again."""

    def __init__(self, url: str, token: str | None = None) -> None:
        # The standard library would refuse it too, but would quote it.
        if token is not None and not re.fullmatch("[!-~]+", token.strip()):
            raise ValueError("the token must be one word of ASCII")
        self._url = url.rstrip("/")
        self._token = token and token.strip()
        # `http_proxy` would send a call to this machine, and its token, to another.
        proxies: dict[str, str] | None = {} if _is_loopback(urllib.parse.urlsplit(url).hostname or "") else None
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))

    def generate(self, module: str, prefix: str, date: datetime.date | None = None) -> str:
        """The module's next serial, for a document of today or of `date`."""
        return self.generate_many(module, prefix, 1, date)[0]

    def generate_many(self, module: str, prefix: str, count: int, date: datetime.date | None = None) -> list[str]:
        """Up to 1,000 serials."""
        day = date.isoformat() if date else None
        return self._draw("serials", {"module": module, "prefix": prefix, "count": count, "date": day})

    def next_value(self, key: str) -> int:
        """The key's next number."""
        return int(self._draw("values", {"key": key})[0])

    def _draw(self, what: str, fields: dict[str, object]) -> list[str]:
        body = json.dumps(fields).encode()
        request = urllib.request.Request(f"{self._url}/v1/{what}", body, {"Content-Type": "application/json"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                drawn: list[str] = json.load(response)[what]
                return drawn
        except urllib.error.HTTPError as refusal:
            with refusal:
                if refusal.headers.get_content_type() != "application/problem+json":
                    raise SequenceError(refusal.code, "Http", f"status {refusal.code}") from None
                problem = json.load(refusal)
            raise SequenceError(refusal.code, problem["kind"], problem["detail"]) from None


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").split(".")[-1] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "module", "prefix"):
        parser.add_argument(name)
    parser.add_argument("token_file", nargs="?", type=Path)
    args = parser.parse_args()
    try:
        client = SequenceClient(args.url, args.token_file.read_text() if args.token_file else None)
        print(client.generate(args.module, args.prefix))
        print(*client.generate_many(args.module, args.prefix, 2), sep="\n")
        print(client.next_value(args.module))
    except (SequenceError, OSError, ValueError) as failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
