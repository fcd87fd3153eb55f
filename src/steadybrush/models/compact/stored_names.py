"""The compact network's names in style files and checkpoints."""

from steadybrush.models.stored_names import StoredNames

STORED_NAMES = StoredNames(
    layers={
        "backbone.stem": "stem",
        "backbone.guide_stem": "guide_stem",
        "backbone.down_to_eighth.0": "down_to_eighth.0",
        "backbone.down_to_eighth.1": "down_to_eighth.1",
        "backbone.down_to_sixteenth.0": "down_to_sixteenth.0",
        "backbone.down_to_sixteenth.1": "down_to_sixteenth.1",
        "backbone.sixteenth_blocks.0.first.0": "sixteenth.0.first.0",
        "backbone.sixteenth_blocks.0.first.1": "sixteenth.0.first.1",
        "backbone.sixteenth_blocks.0.second.0": "sixteenth.0.second.0",
        "backbone.sixteenth_blocks.0.second.1": "sixteenth.0.second.1",
        "backbone.sixteenth_blocks.1.first.0": "sixteenth.1.first.0",
        "backbone.sixteenth_blocks.1.first.1": "sixteenth.1.first.1",
        "backbone.sixteenth_blocks.1.second.0": "sixteenth.1.second.0",
        "backbone.sixteenth_blocks.1.second.1": "sixteenth.1.second.1",
        "backbone.eighth_block.first.0": "eighth_out.first.0",
        "backbone.eighth_block.first.1": "eighth_out.first.1",
        "backbone.eighth_block.second.0": "eighth_out.second.0",
        "backbone.eighth_block.second.1": "eighth_out.second.1",
        "backbone.up_to_quarter": "up_to_quarter",
        "backbone.quarter_block.first": "quarter.first",
        "backbone.quarter_block.second": "quarter.second",
        "backbone.head": "sketch_head",
        "refinement.stem": "finisher_stem",
        "refinement.rgb_head": "finisher_head",
        "refinement.nv12_head": "nv12_head",
    },
    buffers={
        "rgb_to_nv12.luma_kernel": "to_planes.luma_kernel",
        "rgb_to_nv12.chroma_kernel": "to_planes.chroma_kernel",
        "backbone.luma_thumbnail_kernel": "luma_tent",
        "backbone.chroma_thumbnail_kernel": "chroma_tent",
    },
)
