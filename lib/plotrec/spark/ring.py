"""A task's side of training in rounds: joining the other tasks in a ring, and summing arrays around it."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from plotrec.spark.channel import CONNECT_SECONDS, Channel, listen


@dataclass(frozen=True)
class Invitation:
    """Where the driver waits for a stage's tasks."""

    host: str
    port: int
    secret: bytes
    tasks: int


class Ring:
    def __init__(self, invitation: Invitation, rank: int) -> None:
        self.rank, self.size = rank, invitation.tasks
        self.driver = Channel.connect(invitation.host, invitation.port, invitation.secret)
        host = self.driver.socket.getsockname()[0]
        with listen(host) as listener:
            self.driver.send(rank=rank, host=host, port=listener.getsockname()[1])
            following = self.driver.receive()
            self._next = Channel.connect(following["host"], following["port"], invitation.secret)
            listener.settimeout(CONNECT_SECONDS)
            while not (previous := Channel.accept(listener, invitation.secret)):
                pass
        self._previous = previous
        self._sender = ThreadPoolExecutor(1)
        self._buffer = np.empty(0, np.uint8)

    def _pass_on(self, outgoing: np.ndarray, incoming: np.ndarray) -> np.ndarray:
        sending = self._sender.submit(self._next.send_array, outgoing)
        self._previous.receive_into(incoming)
        sending.result()
        return incoming

    def sum(self, array: np.ndarray) -> None:
        """Replace `array` with its sum over all tasks. Each task sends under twice its size, however many there are."""
        parts = np.array_split(array.reshape(-1, copy=False), self.size)
        if len(self._buffer) < parts[0].nbytes:
            self._buffer = np.empty(parts[0].nbytes, np.uint8)
        for step in range(self.size - 1):
            part = parts[(self.rank - step - 1) % self.size]
            part += self._pass_on(parts[(self.rank - step) % self.size], self._buffer[: part.nbytes].view(part.dtype))
        for step in range(self.size - 1):
            self._pass_on(parts[(self.rank - step + 1) % self.size], parts[(self.rank - step) % self.size])

    def close(self) -> None:
        for channel in (self._next, self._previous, self.driver):
            with suppress(OSError):
                channel.socket.shutdown(socket.SHUT_RDWR)  # wakes a send that is still blocked
            channel.close()
        self._sender.shutdown()
