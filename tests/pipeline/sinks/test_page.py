import socket
from urllib.parse import urlsplit

from support.servers import run_in_background, wait_until

from steadybrush import live


def test_stalled_client_does_not_block_other_clients(clip, identity_style):
    with (
        run_in_background(live, clip, style=identity_style, loop=True) as run,
        socket.create_connection(("127.0.0.1", urlsplit(run.address).port)) as client,
    ):
        query = urlsplit(run.address).query
        client.sendall(f"GET /snapshot?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 2000)
        assert client.recv(12) == b"HTTP/1.1 200"
        assert wait_until(lambda: len({run.fetch_image().tobytes() for _ in range(20)}) > 1)
