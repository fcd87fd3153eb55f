"""Select the matrix that converts a frame from YUV to RGB. The codes are ITU-T H.273's."""

import av
from av.video.reformatter import ColorPrimaries

from steadybrush.common.errors import InputError
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.media.color import BT709
from steadybrush.pipeline.media.filters import FilterSpec

RGB, YCGCO = 0, 8
# FFmpeg has two codes for this matrix: PAL's and NTSC's.
BT601_MATRICES = (5, 6)
_BT601, _BT2020 = 5, 9
_SCALER_MATRICES = (BT709, 4, *BT601_MATRICES, 7, _BT2020)
_APPROXIMATED_MATRICES = {10: "BT.2020 constant luminance", 12: "chromaticity-derived"}
_UNSUPPORTED_MATRICES = {
    11: "SMPTE ST 2085",
    13: "chromaticity-derived constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
_MAX_SD_HEIGHT = 576


def select_matrix(frame: av.VideoFrame, *, name: object, on_note: NoteCallback) -> int:
    """Return RGB, YCGCO or a matrix that FFmpeg's scaler supports."""
    matrix = frame.colorspace
    if frame.format.is_rgb or frame.format.has_palette or frame.format.name.startswith("xyz"):
        return RGB
    if matrix in _SCALER_MATRICES:
        return matrix
    # Gray has no chroma, so any matrix will do.
    if len(frame.format.components) < 3:
        return BT709
    if matrix == YCGCO and len(frame.format.components) == 3:
        return YCGCO
    if label := "YCgCo with alpha" if matrix == YCGCO else _UNSUPPORTED_MATRICES.get(matrix):
        raise InputError(
            f"{name} is encoded in {label}, which FFmpeg cannot convert; "
            "export it as BT.709 or BT.2020 YCbCr"
        )
    if label := _APPROXIMATED_MATRICES.get(matrix):
        on_note(f"the {label} matrix was approximated, so saturated colors may shift")
    # Players assume these for an undeclared or reserved matrix.
    if matrix == 10 or frame.color_primaries == ColorPrimaries.BT2020:
        return _BT2020
    return BT709 if label or frame.width >= 1280 or frame.height > _MAX_SD_HEIGHT else _BT601


def build_scaler_input_filters(frame: av.VideoFrame, matrix: int) -> list[FilterSpec]:
    """Return filters for the samples that the scaler would misread."""
    if frame.format.name.startswith(("grayf", "yaf")):
        # It treats floating-point gray as limited range, whatever its tag.
        return [
            ("format", {"pix_fmts": "yuva444p16", "color_ranges": "tv"}),
            ("setparams", {"range": "pc"}),
        ]
    if matrix != YCGCO:
        return []
    # It lacks this matrix, so the frame is tagged BT.709.
    return [
        ("format", {"pix_fmts": "yuv444p10", "color_spaces": "bt709"}),
        # The colorspace filter rejects odd dimensions.
        ("pad", {"w": "2*ceil(iw/2)", "h": "2*ceil(ih/2)"}),
        ("colorspace", {"all": "bt709", "iall": "bt709", "ispace": "ycgco"}),
        ("crop", {"w": str(frame.width), "h": str(frame.height), "x": "0", "y": "0"}),
    ]
