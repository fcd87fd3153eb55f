"""evaluate and study."""

from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import steadybrush
from steadybrush.cli import options
from steadybrush.cli.console import (
    announce_page,
    escape_control_characters,
    format_count,
    print_json,
    print_message,
)


def evaluate(
    source: Annotated[Path, Argument(help="The original video or image.", readable=False)],
    stylized: Annotated[Path, Argument(help="Any tool's stylized version of it.", readable=False)],
    painting: Annotated[Path, Option(help="The image whose style it should have.")],
    frames: Annotated[int, Option(help="Measure at most this many frames.")] = 120,
    plot: Annotated[Path | None, Option(help="Plot the metrics over time to this PNG.")] = None,
    vgg: options.VggFile = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Measure a video's similarity to a painting, and its flicker."""
    result = steadybrush.evaluate(
        source,
        stylized,
        painting=painting,
        max_frames=frames,
        plot=plot,
        vgg=vgg,
        overwrite=overwrite,
        on_note=print_message,
    )
    if as_json:
        print_json(asdict(result))
    else:
        print(f"{'':16}{'stylized':>10}{'source':>10}")
        for name in result.stylized | result.source:
            # A metric is undefined for some videos, such as the flicker of a constant one.
            cells = (
                f"{means[name]:10.3f}" if name in means else f"{'n/a':>10}"
                for means in (result.stylized, result.source)
            )
            print(f"{name.replace('_', ' '):16}{''.join(cells)}")


def study(
    directory: Annotated[
        Path, Argument(help="Contains STYLE/painting.jpg and STYLE/METHOD/CLIP.mp4.")
    ] = Path(),
    results: Annotated[
        bool, Option("--results", help="Print the table, and serve nothing.")
    ] = False,
    no_browser: options.NoBrowser = False,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8766,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Let people vote between methods in a browser, as in the paper. Ctrl-C prints the table."""
    if results:
        preferences = steadybrush.study_results(directory, on_note=print_message)
    else:
        on_page = partial(announce_page, open_browser=not no_browser)
        preferences = steadybrush.study(
            directory, host=host, port=port, token=token, on_page=on_page, on_note=print_message
        )
    if as_json:
        print_json([asdict(row) for row in preferences])
        return
    if not preferences:
        print_message("no votes yet")
    for (task, first, second), rows in groupby(
        preferences, lambda row: (row.task, row.first, row.second)
    ):
        print(escape_control_characters(f"{task}: votes for {first} over {second} (95% intervals)"))
        for row in rows:
            style = escape_control_characters(row.style or "all styles")
            print(
                f"  {style:20}{row.share:7.1%} ({row.low:.1%} to {row.high:.1%}) "
                f"of {format_count(row.votes, 'vote')}; {format_count(row.voters, 'voter')} "
                f"({row.voter_low:.1%} to {row.voter_high:.1%})"
            )
