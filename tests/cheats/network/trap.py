"""A loopback TCP and UDP listener that detects blocked requests. Cheats may target no other server."""

import select
import socket
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Trap:
    tcp: socket.socket
    udp: socket.socket

    @property
    def address(self):
        return f"127.0.0.1:{self.tcp.getsockname()[1]}"

    def substitute_address(self, script):
        return script.replace("UDP_TRAP", f"127.0.0.1:{self.udp.getsockname()[1]}").replace(
            "TRAP", self.address
        )

    @property
    def was_reached(self):
        """Nothing is accepted or read, so any connection or datagram is still pending."""
        return bool(select.select([self.tcp, self.udp], [], [], 0)[0])


@contextmanager
def open_trap():
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        yield Trap(tcp, udp)
