"""Rebuild the bundled styles' graphs from the current network code, keeping their weights."""

from steadybrush.common.files import write_atomically
from steadybrush.export.parity import check_parity
from steadybrush.export.style_writer import replace_weights
from steadybrush.export.tracing import trace_graph
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.loading import load_network
from steadybrush.styles.file import list_styles, serialize_style


def main() -> None:
    graphs = {}
    for style in list_styles():
        network = load_network(style).eval()
        key = (style.network, style.recipe.get("padding"))
        if key not in graphs:
            graphs[key] = trace_graph(network, ARCHITECTURES[style.network])
        content = serialize_style(
            replace_weights(graphs[key], network),
            network=style.network,
            credit=style.credit,
            recipe=style.recipe,
            int8_ranges=style.int8_ranges,
        )
        with write_atomically(style.path, overwrite=True) as temporary_path:
            temporary_path.write_bytes(content)
            check_parity(temporary_path, network)


if __name__ == "__main__":
    main()
