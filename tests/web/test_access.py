import os
import socket
import sys
from urllib.parse import urlsplit

import pytest
from support.servers import fetch_status, run_in_background

from steadybrush import live
from steadybrush.web import peers

ROUTES = ["", "frame", "snapshot", "state", "thumbnails/starry-night"]


@pytest.fixture
def run_live(clip, identity_style, monkeypatch):
    monkeypatch.chdir(clip.parent)
    return lambda **options: run_in_background(
        live, clip, style=identity_style, loop=True, **options
    )


def test_other_sites_and_host_names_are_refused(run_live, identity_style):
    with run_live() as run:
        frame_url, state_url = run.get_url("frame"), run.get_url("state")
        assert run.address.startswith("http://127.0.0.1:")
        assert fetch_status(frame_url, Host="example.invalid") == 403
        assert fetch_status(frame_url, Sec_Fetch_Site="same-site") == 403
        assert fetch_status(state_url, {"strength": 0}, Origin="http://127.0.0.1:1") == 403
        assert fetch_status(state_url, {"strength": 0}, Origin="null") == 403
        assert fetch_status(state_url, {"strength": 0}, Content_Type="text/plain") == 400
        for invalid_changes in (
            {"style": str(identity_style)},
            {"strength": 7},
            {"strength": "a"},
            {"color": 1},
        ):
            assert fetch_status(state_url, invalid_changes) == 400
        assert run.fetch_state()["strength"] == 1


def test_loopback_needs_a_token_that_survives_a_restart(run_live):
    with run_live() as first_run:
        base_url = first_run.address.partition("?")[0]
        assert {fetch_status(base_url + route) for route in ROUTES} == {403}
        assert fetch_status(f"{base_url}state", {"recording": True}) == 403
    assert first_run.result.recordings == []
    with run_live(port=urlsplit(base_url).port, host="localhost") as second_run:
        assert second_run.address == first_run.address
        assert {fetch_status(first_run.get_url(route)) for route in ROUTES} == {200}


def test_other_hosts_get_a_new_token(run_live):
    with run_live() as loopback_run, run_live(host="0.0.0.0") as run:
        parts = urlsplit(run.address)
        frame_url = f"http://127.0.0.1:{parts.port}/frame"
        assert len(parts.query) > 30
        queries = ("", "token=%C3%A9", urlsplit(loopback_run.address).query, parts.query)
        assert [fetch_status(f"{frame_url}?{query}") for query in queries] == [403, 403, 403, 200]


@pytest.mark.parametrize(("token", "expected_status"), [(None, 403), ("shared" * 3, 200)])
def test_only_an_explicit_token_admits_another_user(run_live, monkeypatch, token, expected_status):
    with run_live(token=token) as run:
        assert fetch_status(run.get_url("snapshot")) == 200
        monkeypatch.setattr(peers, "find_socket_owner", lambda *_: os.geteuid() + 1)
        assert fetch_status(run.get_url("snapshot")) == expected_status


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists the owners of sockets")
@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_socket_owner_is_found(host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        with socket.create_connection((host, server[1])):
            connection, client = listener.accept()
            with connection:
                assert peers.find_socket_owner(client, server) == os.geteuid()
                assert peers.find_socket_owner(client, ("127.0.0.2", server[1])) is None
