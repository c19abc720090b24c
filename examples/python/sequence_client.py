"""A client of `sequence serve` on the standard library alone, Python 3.9 or later.

As a program, it prints one serial, then two more, then the next value of the key of that name.
"""

from __future__ import annotations

import argparse
import datetime
import http.client
import ipaddress
import json
import random
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

# Longer than the server's own timeout, so that its account of a failure comes first.
TIMEOUT_SECONDS = 30
# How long a call with a request id is tried again.
RETRY_SECONDS = 60


class SequenceError(Exception):
    """The server gave no number. A `status` of 503 may pass by itself; `kind` is `Http` if a proxy answered."""

    def __init__(self, status: int, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.status = status
        self.kind = kind


class SequenceClient:
    """Share one between threads. A call that fails may leave a gap, and is safe to make again.

    A call with a `request_id` always gets the same answer, so it is tried again for a minute before it fails.
    """

    def __init__(self, url: str, token: str | None = None) -> None:
        # The standard library would refuse it too, but would quote it.
        if token is not None and not re.fullmatch("[!-~]+", token.strip()):
            raise ValueError("the token must be one word of ASCII")
        self._url = url.rstrip("/")
        self._token = token and token.strip()
        # `http_proxy` would send a call to this machine, and its token, to another.
        proxies: dict[str, str] | None = {} if _is_loopback(urllib.parse.urlsplit(url).hostname or "") else None
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))

    def generate(
        self, module: str, prefix: str, date: datetime.date | None = None, request_id: str | None = None
    ) -> str:
        """The module's next serial, for a document of today or of `date`."""
        return self.generate_many(module, prefix, 1, date, request_id)[0]

    def generate_many(
        self, module: str, prefix: str, count: int, date: datetime.date | None = None, request_id: str | None = None
    ) -> list[str]:
        """Up to 1,000 serials, or with a request id 100,000."""
        day = date.isoformat() if date else None
        return self._draw("serials", {"module": module, "prefix": prefix, "count": count, "date": day}, request_id)

    def next_value(self, key: str, request_id: str | None = None) -> int:
        """The key's next number."""
        return int(self._draw("values", {"key": key}, request_id)[0])

    def void(self, module: str, serial: str, reason: str) -> None:
        """Records that a serial was drawn and went unused."""
        self._post_until_answered("voids", {"module": module, "serial": serial, "reason": reason})

    def _draw(self, what: str, fields: dict[str, object], request_id: str | None) -> list[str]:
        if request_id is None:
            answer = self._post(what, fields)
        else:
            answer = self._post_until_answered(what, {**fields, "request_id": request_id})
        drawn: list[str] = answer[what]
        return drawn

    def _post_until_answered(self, what: str, fields: dict[str, object]) -> dict[str, Any]:
        pause, deadline = 0.05, time.monotonic() + RETRY_SECONDS
        while True:
            try:
                return self._post(what, fields)
            except (SequenceError, OSError, http.client.HTTPException, json.JSONDecodeError) as failure:
                is_final = isinstance(failure, SequenceError) and failure.status not in (408, 502, 503, 504)
                if is_final or time.monotonic() >= deadline:
                    raise
            # At random, so that clients which failed together don't come back together.
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 2)

    def _post(self, what: str, fields: dict[str, object]) -> dict[str, Any]:
        body = json.dumps(fields).encode()
        request = urllib.request.Request(f"{self._url}/v1/{what}", body, {"Content-Type": "application/json"})
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                answer: dict[str, Any] = json.load(response)
                return answer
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
