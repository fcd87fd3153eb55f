"""Identify the local account at the other end of a TCP connection."""

import ipaddress
import os
import sys
from contextlib import suppress
from pathlib import Path

type SocketAddress = tuple[str, int]

# Linux only. A dual-stack client's IPv4 connection is in the second table.
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def is_other_user(client: SocketAddress, server: SocketAddress) -> bool:
    """False if the owner is unknown, or is root, which can read this user's files anyway."""
    uid = find_socket_owner(client, server)
    return uid is not None and uid not in (0, os.geteuid())


def find_socket_owner(local: SocketAddress, remote: SocketAddress) -> int | None:
    """Return the user ID of the socket that is connected from `local` to `remote`."""
    local_names, remote_names = _format_address(local), _format_address(remote)
    for table in _SOCKET_TABLES:
        with suppress(OSError), table.open() as rows:
            for columns in map(str.split, rows):
                if columns[1] in local_names and columns[2] in remote_names:
                    return int(columns[7])
    return None


def _format_address(address: SocketAddress) -> set[str]:
    """Return the tables' spellings of `address`: hexadecimal 32-bit words in native byte order."""
    ip = ipaddress.ip_address(address[0])
    ipv6, names = ip.ipv6_mapped if isinstance(ip, ipaddress.IPv4Address) else ip, set()
    for packed in (ip.packed, ipv6.packed):
        words = (int.from_bytes(packed[i : i + 4], sys.byteorder) for i in range(0, len(packed), 4))
        names.add("".join(f"{word:08X}" for word in words) + f":{address[1]:04X}")
    return names
