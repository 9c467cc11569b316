"""The driver's side of training in rounds: introduce the tasks to each other, then watch them."""

import secrets
import selectors
import threading
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.spark.channel import Channel, listen
from plotrec.spark.ring import Invitation

GATHER_SECONDS = 60.0


class Hub(threading.Thread):
    """Serves one attempt. It calls `abort` if the attempt cannot finish, as when a task is lost or never comes."""

    def __init__(
        self,
        host: str,
        bind: str,
        port: int,
        tasks: int,
        advanced: Callable[[float], None],
        abort: Callable[[], None],
        slots: Callable[[], int],
    ) -> None:
        super().__init__(daemon=True)
        self._listener = listen(bind, port)
        self.invitation = Invitation(host, self._listener.getsockname()[1], secrets.token_bytes(32), tasks)
        self._advanced, self._abort, self._slots = advanced, abort, slots
        self._stopping = threading.Event()
        self._channels: list[Channel] = []
        self._selector = selectors.DefaultSelector()
        self._first_arrival: float | None = None
        self.arrivals: dict[int, tuple[Channel, dict[str, Any]]] = {}
        self.shared: Arrays | None = None
        self.bug: str | None = None
        """The traceback of an error in the trainer itself, which no retry would mend."""
        self.trouble: OSError | None = None

    def run(self) -> None:
        self._selector.register(self._listener, selectors.EVENT_READ)
        try:
            while not self._stopping.is_set():
                for key, _ in self._selector.select(0.02):
                    self._hear(key.data) if key.data else self._admit()
                self._check_gathering()
        except OSError as error:
            self.trouble = error
            self._abort()
        finally:
            self._selector.close()
            self._listener.close()
            for channel in self._channels:
                channel.close()

    def _check_gathering(self) -> None:
        if not self._first_arrival or len(self.arrivals) == self.invitation.tasks:
            return
        if self._slots() < self.invitation.tasks:
            raise ConnectionError("an executor was lost")
        if time.monotonic() - self._first_arrival > GATHER_SECONDS:
            raise TimeoutError(f"only {len(self.arrivals)} of {self.invitation.tasks} tasks could start together")

    def _admit(self) -> None:
        if not (channel := Channel.accept(self._listener, self.invitation.secret)):
            return
        self._channels.append(channel)
        address = channel.receive()
        if address["rank"] in self.arrivals:
            raise ConnectionError("Spark started a task again")
        self.arrivals[address["rank"]] = channel, address
        self._first_arrival = self._first_arrival or time.monotonic()
        self._selector.register(channel.socket, selectors.EVENT_READ, channel)
        if len(self.arrivals) == self.invitation.tasks:
            for rank, (member, _) in self.arrivals.items():
                member.send(**self.arrivals[(rank + 1) % len(self.arrivals)][1])

    def _hear(self, channel: Channel) -> None:
        try:
            message = channel.receive()
        except OSError:
            raise ConnectionError("a task was lost") from None
        if "progress" in message:
            self._advanced(message["progress"])
        elif "shared" in message:
            self.shared = arrays.decode(pa.py_buffer(channel.receive_bytes()))
        elif "bug" in message:
            self.bug = message["bug"]
            raise ConnectionError("a trainer failed")
        else:
            channel.send(done=True)
            self._selector.unregister(channel.socket)

    def stop(self) -> None:
        self._stopping.set()
        self.join()
