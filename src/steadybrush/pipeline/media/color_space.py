"""What the RGB values of an input mean. The codes are those of ITU-T H.273, as in FFmpeg."""

from dataclasses import dataclass
from typing import Self

from av.video.reformatter import ColorPrimaries, ColorTrc

type Chromaticities = tuple[float, ...]
"""The CIE x and y of red, green, blue and white, in that order."""

UNSPECIFIED = 2
"""The code for an undeclared matrix, primaries and transfer function alike."""

_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
BT709_PRIMARIES: Chromaticities = (0.640, 0.330, 0.300, 0.600, 0.150, 0.060, *_D65)
BT2020_PRIMARIES: Chromaticities = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65)
XYZ_PRIMARIES: Chromaticities = (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3)
# The primaries of SD television are absent: they are close to BT.709's, and players ignore them.
_PRIMARIES: dict[int, Chromaticities] = {
    ColorPrimaries.BT709: BT709_PRIMARIES,
    ColorPrimaries.BT470M: (0.670, 0.330, 0.210, 0.710, 0.140, 0.080, *_ILLUMINANT_C),
    ColorPrimaries.FILM: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_ILLUMINANT_C),
    ColorPrimaries.BT2020: BT2020_PRIMARIES,
    ColorPrimaries.SMPTE428: XYZ_PRIMARIES,
    ColorPrimaries.SMPTE431: (*_P3, 0.314, 0.351),
    ColorPrimaries.SMPTE432: (*_P3, *_D65),
    ColorPrimaries.V_GAMUT: (0.730, 0.280, 0.165, 0.840, 0.100, -0.030, *_D65),
}
# The curves of SDR television (BT.709, BT.601, gamma 2.2 and so on) are displayed as they are.
_GAMMAS: dict[int, float] = {ColorTrc.LINEAR: 1, ColorTrc.GAMMA28: 2.8}
_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67, ColorTrc.V_LOG)
_OTHER_TRANSFERS = (ColorTrc.LOG, ColorTrc.LOG_SQRT, ColorTrc.SMPTE428)
_CHROMATICITY_TOLERANCE = 0.002


@dataclass(frozen=True)
class ColorSpace:
    """The default needs no conversion."""

    transfer: int = UNSPECIFIED
    primaries: Chromaticities = BT709_PRIMARIES
    gamma: float | None = None
    """If set, light is the signal to this power, and `transfer` does not apply."""
    icc_profile: bytes | None = None
    """If set, no other field applies."""

    @classmethod
    def from_tags(cls, transfer: int, primaries: int) -> Self:
        default = BT2020_PRIMARIES if transfer in _HDR_TRANSFERS else BT709_PRIMARIES
        return cls(transfer, _PRIMARIES.get(primaries, default), _GAMMAS.get(transfer))

    @property
    def is_hdr(self) -> bool:
        return self.transfer in _HDR_TRANSFERS

    @property
    def needs_lookup_table(self) -> bool:
        """Whether the conversion to sRGB takes more than undoing `gamma`."""
        pairs = zip(self.primaries, BT709_PRIMARIES, strict=True)
        return (
            bool(self.icc_profile)
            or self.transfer in (*_HDR_TRANSFERS, *_OTHER_TRANSFERS)
            or any(abs(actual - bt709) > _CHROMATICITY_TOLERANCE for actual, bt709 in pairs)
        )

    @property
    def needs_conversion(self) -> bool:
        return self.gamma is not None or self.needs_lookup_table

    def list_notes(self) -> list[str]:
        if self.is_hdr:
            return ["HDR was tone-mapped to SDR"]
        if self.gamma == 1:
            return ["linear light was converted to sRGB, with any value above 1 clipped"]
        return []


def are_valid_chromaticities(values: Chromaticities) -> bool:
    """Whether the primaries span a triangle, and white is a color."""
    red_x, red_y, green_x, green_y, blue_x, blue_y, white_x, white_y = values
    area = (green_x - red_x) * (blue_y - red_y) - (blue_x - red_x) * (green_y - red_y)
    return 0.01 < abs(area) < 10 and 0.2 < white_x < 0.5 and 0.2 < white_y < 0.5
