"""A TCP connection between two processes of one training stage. It carries JSON and raw arrays, never pickles."""

import hmac
import json
import socket
from typing import Any

import numpy as np

_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}  # notice a dead machine in 90 s
_GREETING_SECONDS = 5
CONNECT_SECONDS = 60


def listen(host: str, port: int = 0) -> socket.socket:
    family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
    return socket.create_server((host, port), family=family)


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    @classmethod
    def connect(cls, host: str, port: int, secret: bytes) -> "Channel":
        channel = cls(socket.create_connection((host, port), CONNECT_SECONDS))
        channel.socket.sendall(secret)
        return channel

    @classmethod
    def accept(cls, listener: socket.socket, secret: bytes) -> "Channel | None":
        """The next caller, or None if it does not know the stage's secret."""
        connection, _ = listener.accept()
        connection.settimeout(_GREETING_SECONDS)
        try:
            if hmac.compare_digest(connection.recv(len(secret), socket.MSG_WAITALL), secret):
                return cls(connection)
        except OSError:
            pass
        connection.close()
        return None

    def send_array(self, array: np.ndarray) -> None:
        self.socket.sendall(array.view(np.uint8).data)

    def receive_into(self, array: np.ndarray) -> np.ndarray:
        rest = array.view(np.uint8).data
        while len(rest):
            received = self.socket.recv_into(rest, 0, socket.MSG_WAITALL)
            if not received:
                raise ConnectionError("the other side closed the connection")
            rest = rest[received:]
        return array

    def send_bytes(self, data: Any) -> None:
        self.send_array(np.array([len(data)], np.int64))
        self.socket.sendall(data)

    def receive_bytes(self) -> np.ndarray:
        (size,) = self.receive_into(np.empty(1, np.int64))
        return self.receive_into(np.empty(size, np.uint8))

    def send(self, **message: Any) -> None:
        self.send_bytes(json.dumps(message).encode())

    def receive(self) -> dict[str, Any]:
        return json.loads(self.receive_bytes().tobytes())

    def close(self) -> None:
        self.socket.close()
