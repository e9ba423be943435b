"""The open tables of a server, each under a name that cannot be guessed."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from starlette.exceptions import HTTPException

T = TypeVar("T")

IDLE_SECONDS = 3_600


@dataclass
class _Entry(Generic[T]):
    item: T
    used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Store(Generic[T]):
    """When it is full, a newcomer takes the place of the item that has been idle longest.

    Items that `cannot_be_remade` give way only after an idle hour.
    """

    def __init__(self, kind: str, most: int, cannot_be_remade: bool) -> None:
        self.kind, self.most, self.cannot_be_remade = kind, most, cannot_be_remade
        self._entries: dict[str, _Entry[T]] = {}
        self._lock = threading.Lock()

    def add(self, item: T) -> str:
        with self._lock:
            if len(self._entries) >= self.most:
                stalest = min(self._entries, key=lambda name: self._entries[name].used)
                if self.cannot_be_remade and time.monotonic() - self._entries[stalest].used < IDLE_SECONDS:
                    raise HTTPException(429, f"all {self.most} {self.kind}s are in use; one is free after an idle hour")
                del self._entries[stalest]
            self._entries[name := secrets.token_hex(16)] = _Entry(item)
        return name

    @contextmanager
    def use(self, name: str) -> Iterator[T]:
        """The item, for one request at a time."""
        entry = self._entries.get(name)
        if entry is None:
            raise HTTPException(404, f"there is no such {self.kind}; {self.kind}s last only while the server runs")
        with entry.lock:
            entry.used = time.monotonic()
            yield entry.item
