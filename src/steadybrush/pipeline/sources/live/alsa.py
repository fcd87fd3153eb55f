"""Adapt the copy of ALSA in PyAV's wheel to this system."""

import os
import platform
import re
import sysconfig
from contextlib import suppress
from pathlib import Path

_CARD_LIST = Path("/proc/asound/cards")
_LIBRARY_ROOT = Path("/usr")


def configure_alsa() -> bool:
    """Return whether the system has ALSA. Call it before FFmpeg lists or opens an ALSA device.

    By default, PyAV's ALSA loads its configuration and plugins from under /tmp, where any user can
    create them. PipeWire and PulseAudio are such plugins.
    """
    multiarch = sysconfig.get_config_var("MULTIARCH") or f"{platform.machine()}-linux-gnu"
    candidates = [
        _LIBRARY_ROOT / name / "alsa-lib" for name in (f"lib/{multiarch}", "lib64", "lib")
    ]
    defaults = {
        "ALSA_CONFIG_DIR": "/usr/share/alsa",
        "ALSA_PLUGIN_DIR": str(next(filter(Path.is_dir, candidates), candidates[-1])),
    }
    for name, directory in defaults.items():
        os.environ[name] = os.environ.get(name) or directory
    return os.path.isdir(os.environ["ALSA_CONFIG_DIR"])


def format_alsa_name(address: str, description: str) -> str:
    """Restore the card's name. FFmpeg keeps only the last line of ALSA's description."""
    if card := re.search(r"CARD=([^,]+)", address):
        # For example: " 1 [Microphone     ]: USB-Audio - Yeti Stereo Microphone"
        pattern = rf"\[{re.escape(card[1])} *\]: .*? - (.+)"
        with suppress(OSError):
            if entry := re.search(pattern, _CARD_LIST.read_text(errors="replace")):
                return f"{entry[1]}, {description}"
    return description


def is_direct_pcm(address: str) -> bool:
    """Such a device is exclusive, and does not convert a mono microphone to FFmpeg's stereo."""
    return "CARD=" in address and not address.startswith(("default:", "sysdefault:", "plughw:"))
