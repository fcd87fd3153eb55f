"""FFmpeg filter graphs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import av.filter
from av.filter.context import FilterContext

from steadybrush.common.errors import OutputError, format_error

type FilterSpec = tuple[str, dict[str, str]]
"""A filter's name and options. Options are set individually, so FFmpeg never parses their text."""


@dataclass(frozen=True)
class LookupTable:
    """A filter that maps RGB to RGB."""

    cube_text: str
    """The content of a .cube file."""


class FilterChain:
    """A linear filter graph for frames with the size, format and color tags of `template`."""

    def __init__(
        self, template: av.VideoFrame, filters: Sequence[FilterSpec | LookupTable]
    ) -> None:
        self.graph = av.filter.Graph()
        self.graph.threads = 1
        source = self.graph.add(
            "buffer",
            video_size=f"{template.width}x{template.height}",
            pix_fmt=template.format.name,
            time_base=str(template.time_base),
            pixel_aspect="1",
            colorspace=str(int(template.colorspace)),
            range=str(int(template.color_range)),
        )
        self._link([source, *map(self._add_filter, filters)])
        self.graph.configure()

    def push(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """Yield the output that is ready after `frame`. None flushes."""
        self.graph.vpush(frame)
        yield from drain_graph(self.graph.vpull)

    def _add_filter(self, spec: FilterSpec | LookupTable) -> FilterContext:
        if not isinstance(spec, LookupTable):
            name, options = spec
            return self.graph.add(name, **options)
        # The haldclut filter needs no file, but permutes the channels of planar RGB.
        try:
            with TemporaryDirectory() as directory:
                (path := Path(directory, "table.cube")).write_text(spec.cube_text, "ascii")
                return self.graph.add("lut3d", file=str(path))
        except OSError as error:
            raise OutputError(
                f"cannot write a color table in the temporary directory: {format_error(error)}; "
                "free some space there, or set TMPDIR to another directory"
            ) from error

    def _link(self, filters: list[FilterContext]) -> None:
        self.graph.link_nodes(*filters, self.graph.add("buffersink"))


class PaletteChain(FilterChain):
    """Quantizes each frame to its own 256 colors, with ordered dither since others flicker."""

    def __init__(self, template: av.VideoFrame) -> None:
        dither = {"new": "1", "dither": "bayer", "bayer_scale": "4"}
        super().__init__(
            template,
            [("split", {}), ("palettegen", {"stats_mode": "single"}), ("paletteuse", dither)],
        )

    def _link(self, filters: list[FilterContext]) -> None:
        source, split, palettegen, paletteuse = filters
        self.graph.link_nodes(source, split, paletteuse, self.graph.add("buffersink"))
        split.link_to(palettegen, output_idx=1)
        palettegen.link_to(paletteuse, input_idx=1)


def drain_graph[Output](pull: Callable[[], Output]) -> Iterator[Output]:
    """Yield every frame that a filter graph has ready."""
    while True:
        try:
            yield pull()
        except BlockingIOError, EOFError:
            return
