import stat

import pytest

from steadybrush import SteadybrushError
from steadybrush.web.tokens import load_token


@pytest.fixture
def token_path(tmp_path, monkeypatch):
    monkeypatch.setenv("STEADYBRUSH_STATE", str(tmp_path / "state"))
    return tmp_path / "state" / "live.token"


def test_each_page_has_its_own_private_token(token_path):
    assert load_token("live") == load_token("live") != load_token("study")
    assert stat.S_IMODE(token_path.stat().st_mode) == 0o600


def test_exposed_or_truncated_token_is_replaced(token_path):
    first_token = load_token("live")
    token_path.chmod(0o644)
    assert load_token("live") != first_token
    assert stat.S_IMODE(token_path.stat().st_mode) == 0o600
    token_path.write_text("short")
    assert len(load_token("live")) == 32


def test_unusable_directory_has_a_remedy(token_path):
    token_path.parent.touch()
    with pytest.raises(SteadybrushError, match="set STEADYBRUSH_STATE"):
        load_token("live")
