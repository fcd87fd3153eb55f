"""FFmpeg's device drivers are mocked, with the behavior that their source code has."""

import errno
import os
import sysconfig
from fractions import Fraction

import av
import pytest
from av.device import DeviceInfo

from steadybrush import SteadybrushError
from steadybrush.pipeline.sources.live import alsa, devices
from steadybrush.pipeline.sources.live.inputs import LiveInput

AV_OPEN = av.open


def mock_driver(monkeypatch, driver, media_type, entries, *, get_errno=lambda options: 0):
    """`entries` maps addresses to descriptions. Return a list of av.open's (address, options)."""
    calls = []

    def open_device(address, *, format, options):
        assert format == driver
        calls.append((address, options))
        av.error.err_check(-get_errno(options))
        # As from AVFoundation at 1080p, the frame rate is guessed from a microsecond time base.
        graph = "color=r=1000000" if media_type == "video" else "sine"
        return AV_OPEN(graph, format="lavfi", options=options)

    monkeypatch.setitem(devices._DRIVERS, media_type, driver)
    monkeypatch.setattr(av, "open", open_device)
    monkeypatch.setattr(devices, "configure_alsa", lambda: True)
    monkeypatch.setattr(
        "av.device.enumerate_input_devices",
        lambda _: [DeviceInfo(*entry, False, [media_type]) for entry in entries.items()],
    )
    return calls


@pytest.mark.parametrize(
    ("error_number", "message"),
    [(errno.EBUSY, "Desk Cam is in use"), (errno.EACCES, "was denied")],
)
def test_v4l2_requests_mjpeg_first_and_explains_an_error(monkeypatch, error_number, message):
    entries = {"lid": "Lid", "desk": "Desk Cam"}
    calls = mock_driver(monkeypatch, "v4l2", "video", entries, get_errno=lambda _: error_number)
    for query in ("1", "desk c"):
        with pytest.raises(SteadybrushError, match=message):
            LiveInput(query, "video").open()
    assert calls[0] == (
        "desk",
        {"framerate": "30", "video_size": "1280x720", "input_format": "mjpeg"},
    )
    assert calls[-1] == ("desk", {})


def test_dshow_gets_only_options_that_it_has(monkeypatch):
    calls = mock_driver(monkeypatch, "dshow", "video", {"@pnp": "Desk Cam"})
    LiveInput("0", "video").open().close()
    assert calls == [("video=@pnp", {"framerate": "30", "video_size": "1280x720"})]
    calls = mock_driver(monkeypatch, "dshow", "audio", {"@cm": "Yeti"})
    LiveInput("0", "audio").open().close()
    assert calls == [("audio=@cm", {"audio_buffer_size": "40"})]


def test_avfoundation_screen_is_selected_only_by_name(monkeypatch):
    calls = mock_driver(monkeypatch, "avfoundation", "video", {"0": "Capture screen 0"})
    assert devices.list_devices("video") == []
    for query in ("0", "capture"):
        with pytest.raises(SteadybrushError, match="no camera"):
            LiveInput(query, "video")
    LiveInput("screen 0", "video").open().close()
    assert [address for address, _ in calls] == ["0:none"]


def test_avfoundation_does_not_reconnect_to_a_screen(monkeypatch):
    entries = {"0": "Desk Cam  [uid:0x14] [serial:7]", "1": "Capture screen 0"}
    calls = mock_driver(monkeypatch, "avfoundation", "video", entries)
    camera = LiveInput("0", "video")
    assert camera.name == "Desk Cam"
    entries["0"] = entries.pop("1")
    with pytest.raises(SteadybrushError, match="Desk Cam is not connected"):
        camera.open()
    entries.update({"0": "Lid  [uid:0x2]", "1": "Desk Cam  [uid:0x14] [serial:7]"})
    camera.open().close()
    assert [address for address, _ in calls] == ["1:none"]


@pytest.mark.parametrize("device_rate", [30.00003, 29.97, 25, 60])
def test_avfoundation_opens_at_the_devices_frame_rate(monkeypatch, device_rate):
    def get_errno(options):
        rate = Fraction(options.get("framerate", "30000/1001"))
        return 0 if abs(rate - device_rate) < 0.01 else errno.EIO

    calls = mock_driver(monkeypatch, "avfoundation", "video", {"0": "Cam"}, get_errno=get_errno)
    camera = LiveInput("0", "video")
    camera.open().close()
    assert calls[-1][1]["video_size"] == "1280x720"
    assert camera.frame_rate == pytest.approx(device_rate, abs=0.01)


def test_alsa_microphone_is_found_by_its_card_name(monkeypatch, tmp_path):
    (tmp_path / "cards").write_text(
        " 0 [PCH            ]: HDA-Intel - HDA Intel PCH\n"
        "                      HDA Intel PCH at 0xa1410000 irq 130\n"
        " 1 [Microphone     ]: USB-Audio - Yeti Stereo Microphone\n"
    )
    monkeypatch.setattr(alsa, "_CARD_LIST", tmp_path / "cards")
    entries = {
        "default": "Default ALSA Output",
        "sysdefault:CARD=PCH": "Default Audio Device",
        "hw:CARD=Microphone,DEV=0": "Direct hardware device",
        "sysdefault:CARD=Microphone": "Default Audio Device",
    }
    mock_driver(monkeypatch, "alsa", "audio", entries)
    assert devices.find_device("Yeti", "audio") == devices.Device(
        "sysdefault:CARD=Microphone", "Yeti Stereo Microphone, Default Audio Device"
    )


@pytest.mark.parametrize("name", [f"lib/{sysconfig.get_config_var('MULTIARCH')}", "lib64", None])
def test_alsa_loads_only_the_systems_plugins(monkeypatch, tmp_path, name):
    def record_directory(_):
        directories.append(os.environ["ALSA_PLUGIN_DIR"])
        return []

    directories, expected = [], tmp_path / (name or "lib") / "alsa-lib"
    if name:
        expected.mkdir(parents=True)
    monkeypatch.setattr(alsa, "_LIBRARY_ROOT", tmp_path)
    monkeypatch.setenv("ALSA_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("ALSA_PLUGIN_DIR", "")
    monkeypatch.setitem(devices._DRIVERS, "audio", "alsa")
    monkeypatch.setattr("av.device.enumerate_input_devices", record_directory)
    devices.list_devices("audio")
    assert directories == [str(expected)]
