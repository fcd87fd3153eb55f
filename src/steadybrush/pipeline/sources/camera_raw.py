"""Recognize camera raw files. Most look like a TIFF of their thumbnail to Pillow and FFmpeg."""

import re
import struct
import warnings
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, TiffImagePlugin

from steadybrush.common.errors import InputError

RAW_CODECS = ("prores_raw", "cri", "rw2")
_SUFFIX = re.compile(
    r"\.(3fr|ari|arw|braw|cr2|cr3|crm|crw|dcr|dng|erf|fff|gpr|iiq|kdc|mef|mlv|mos|mrw|nef|nev|nrw"
    r"|orf|pef|r3d|raf|rw2|rwl|sr2|srf|srw|x3f)",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(
    rb"II\*\0....(CR\x02|IIII)"  # Canon CR2, Phase One
    rb"|II\x1a\0\0\0HEAPCCDR|....ftypcrx "  # Canon CRW, CR3
    rb"|IIR[OS]|MMOR"  # Olympus
    rb"|IIU\0"  # Panasonic, Leica
    rb"|FUJIFILMCCD-RAW|FOVb|\0MRM"  # Fujifilm, Sigma, Minolta
    rb"|ARRI\x12\x34\x56\x78|....RED[12]|MLVI",  # ARRI, RED, Magic Lantern
    re.DOTALL,
)
_CLASSIC_TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
# Color filter array and linear raw.
_RAW_PHOTOMETRIC_INTERPRETATIONS = (32803, 34892)


def check_not_camera_raw(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(16)
        if (
            _SUFFIX.fullmatch(path.suffix)
            or _SIGNATURE.match(header)
            or (header.startswith(_CLASSIC_TIFF_SIGNATURES) and _has_raw_tags(file, header))
        ):
            raise create_camera_raw_error(path)


def create_camera_raw_error(name: object) -> InputError:
    return InputError(
        f"{name} is camera raw data; develop it in a raw converter, and export TIFF, JPEG or ProRes"
    )


def _has_raw_tags(file: BinaryIO, header: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            tags = TiffImagePlugin.ImageFileDirectory_v2(header[:8])
            file.seek(tags.next)
            tags.load(file)
            is_thumbnail = tags.get(ExifTags.Base.NewSubfileType) == 1
            return (
                ExifTags.Base.DNGVersion in tags
                or (is_thumbnail and ExifTags.Base.SubIFDs in tags)
                or tags.get(ExifTags.Base.PhotometricInterpretation)
                in _RAW_PHOTOMETRIC_INTERPRETATIONS
            )
    except struct.error, ValueError:
        # The image decoder reports a corrupt directory.
        return False
