"""Encode audio into one stream of an open container."""

from collections.abc import Iterator
from typing import cast

import av
import av.container
import av.filter

from steadybrush.pipeline.media.filters import drain_graph
from steadybrush.pipeline.media.stream import Packet

SAMPLE_RATE = 48_000
_BITS_PER_CHANNEL_SECOND = 96_000
_CHANNEL_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


class AudioEncoder:
    def __init__(
        self,
        output: av.container.OutputContainer,
        encoder: str,
        channel_count: int,
        *,
        pad_start: bool = False,
    ) -> None:
        """`pad_start` inserts silence before audio that starts after time zero."""
        self._start_option = ":first_pts=0" if pad_start else ""
        stream = output.add_stream(encoder, rate=SAMPLE_RATE)
        assert isinstance(stream, av.AudioStream)
        self.stream = stream
        stream.codec_context.layout = _CHANNEL_LAYOUTS.get(channel_count, "stereo")
        stream.codec_context.bit_rate = _BITS_PER_CHANNEL_SECOND * stream.codec_context.channels
        self._graph: av.filter.Graph | None = None
        self._graph_key: tuple[object, ...] = ()

    def encode(self, frame: av.AudioFrame | None) -> Iterator[Packet]:
        """None flushes."""
        # A broadcast may change its channel layout between programs.
        key = (
            (frame.format.name, frame.layout.name, frame.sample_rate, frame.time_base)
            if frame
            else ()
        )
        if key != self._graph_key:
            yield from self._resample_and_encode(None)
            self._graph_key, self._graph = key, self._build_graph(frame) if frame else None
        yield from self._resample_and_encode(frame) if frame else self.stream.encode(None)

    def _resample_and_encode(self, frame: av.AudioFrame | None) -> Iterator[Packet]:
        if self._graph:
            self._graph.push(frame)
            for resampled in drain_graph(self._graph.pull):
                yield from self.stream.encode(cast(av.AudioFrame, resampled))

    def _build_graph(self, frame: av.AudioFrame) -> av.filter.Graph:
        encoder, graph = self.stream.codec_context, av.filter.Graph()
        assert encoder.format
        output_format = f"f={encoder.format.name}:r={SAMPLE_RATE}:cl={encoder.layout.name}"
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=frame.sample_rate,
                format=frame.format,
                layout=frame.layout,
                time_base=frame.time_base,
            ),
            # Fills gaps with silence, so that the audio stays in sync with the video.
            graph.add("aresample", f"{SAMPLE_RATE}:async=1{self._start_option}"),
            graph.add("aformat", output_format),
            graph.add("abuffersink"),
        ).configure()
        self._start_option = ""
        return graph
