"""MAVLink messages over UDP, TCP or a serial port. A link that breaks is reopened."""

import re
import socket
from contextlib import suppress
from typing import Any, Protocol

import serial
from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mavlink

from zoo.errors import InputError, first_line

Message = Any
"""A message of pymavlink's, whose fields are attributes."""

_ADDRESS = re.compile(
    r"(?P<scheme>udpin|udpout|tcp):(?P<host>[\w.-]+):(?P<port>\d{1,5})"
    r"|(?P<device>/dev/[\w/.:-]+|COM\d+)(,(?P<baud>\d{1,8}))?"
)
DEFAULT_BAUD, CONNECT_TIMEOUT, WRITE_TIMEOUT = 57600, 1.0, 0.2
READ_BYTES, MAX_READS = 4096, 256
"""The size of a read, and the most in one `receive`, so that a busy link cannot hold up the setpoints."""


class _Port(Protocol):
    def read(self, size: int, /) -> bytes:
        """The bytes that have arrived, without waiting. Raises `OSError` if the port is broken."""

    def write(self, data: bytes, /) -> object: ...

    def close(self) -> None: ...


class _Udp(mavutil.mavudp):
    def read(self, size: int) -> bytes:
        return self.recv(size) or b""


class _Tcp:
    """Unlike pymavlink's, it neither prints nor sleeps when the peer goes away."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.create_connection((host, port), CONNECT_TIMEOUT)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)

    def read(self, size: int) -> bytes:
        try:
            data = self._socket.recv(size)
        except BlockingIOError:
            return b""
        if not data:
            raise ConnectionError("closed by the other end")
        return data

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class Link:
    """The connection at `address`. Send with `mav`. After a failure it `is_broken` until bytes arrive."""

    def __init__(self, address: str) -> None:
        parts = _ADDRESS.fullmatch(address)
        if not parts:
            forms = "udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or DEVICE,BAUD"
            raise InputError(f"--mavlink {address}: must be {forms}")
        if parts["port"] and not 0 < int(parts["port"]) < 2**16:
            raise InputError(f"--mavlink {address}: the port must be from 1 to 65535")
        self.address, self._parts, self.is_broken = address, parts, False
        self.mav = mavlink.MAVLink(self, srcSystem=1, srcComponent=mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.mav.robust_parsing = True
        try:
            self._port: _Port | None = self._open()
        except (OSError, ValueError) as error:
            raise InputError(f"--mavlink {address}: {first_line(error)}") from None

    def receive(self) -> list[Message]:
        """The messages that have arrived."""
        messages: list[Message] = []
        try:
            for _ in range(MAX_READS):
                if not self._port or not (data := self._port.read(READ_BYTES)):
                    break
                self.is_broken = False
                messages += self.mav.parse_buffer(data) or []
        except OSError:
            self.close()
        return messages

    def write(self, data: bytes) -> None:
        """Send a packet of `mav`'s. It is dropped while the link is broken."""
        try:
            if self._port:
                self._port.write(data)
        except OSError:
            self.close()

    def reopen(self) -> None:
        """Try once to open the port, if it is closed."""
        with suppress(OSError):
            self._port = self._port or self._open()

    def close(self) -> None:
        port, self._port, self.is_broken = self._port, None, True
        if port:
            with suppress(OSError):
                port.close()

    def _open(self) -> _Port:
        scheme, host, port, device, baud = self._parts.group("scheme", "host", "port", "device", "baud")
        if device:
            return serial.Serial(device, int(baud or DEFAULT_BAUD), timeout=0, write_timeout=WRITE_TIMEOUT)
        if scheme == "tcp":
            return _Tcp(host, int(port))
        return _Udp(f"{socket.gethostbyname(host)}:{port}", input=scheme == "udpin")
