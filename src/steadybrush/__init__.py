"""Video in, moving painting out."""

from importlib import import_module
from typing import TYPE_CHECKING

from steadybrush.common.errors import SteadybrushError

if TYPE_CHECKING:
    from steadybrush.evaluation.job import Evaluation, evaluate
    from steadybrush.evaluation.study.job import study, study_results
    from steadybrush.evaluation.study.preferences import Preference
    from steadybrush.export.job import ExportResult, export_style
    from steadybrush.pipeline.jobs.batch.job import BatchResult, stylize_many
    from steadybrush.pipeline.jobs.contact_sheet import preview_styles
    from steadybrush.pipeline.jobs.diagnostics import Check, diagnose
    from steadybrush.pipeline.jobs.file import StylizeResult, stylize
    from steadybrush.pipeline.jobs.live.job import LiveResult, live
    from steadybrush.pipeline.media.excerpt import Excerpt
    from steadybrush.pipeline.media.formats import Encoding
    from steadybrush.pipeline.stylizer.look import Look
    from steadybrush.pipeline.stylizer.stylizer import Stylizer
    from steadybrush.styles.file import Style, list_styles, load_style
    from steadybrush.training.job import TrainResult, train
    from steadybrush.training.recipe import Recipe

__all__ = [
    "BatchResult",
    "Check",
    "Encoding",
    "Evaluation",
    "Excerpt",
    "ExportResult",
    "LiveResult",
    "Look",
    "Preference",
    "Recipe",
    "SteadybrushError",
    "Style",
    "StylizeResult",
    "Stylizer",
    "TrainResult",
    "diagnose",
    "evaluate",
    "export_style",
    "list_styles",
    "live",
    "load_style",
    "preview_styles",
    "study",
    "study_results",
    "stylize",
    "stylize_many",
    "train",
]

# Imported on first use, so that the CLI prints its help without loading FFmpeg and ONNX.
_NAMES_BY_MODULE = {
    "pipeline.jobs.diagnostics": ("Check", "diagnose"),
    "evaluation.job": ("Evaluation", "evaluate"),
    "evaluation.study.job": ("study", "study_results"),
    "evaluation.study.preferences": ("Preference",),
    "export.job": ("ExportResult", "export_style"),
    "pipeline.jobs.batch.job": ("BatchResult", "stylize_many"),
    "pipeline.jobs.contact_sheet": ("preview_styles",),
    "pipeline.jobs.file": ("StylizeResult", "stylize"),
    "pipeline.media.formats": ("Encoding",),
    "pipeline.jobs.live.job": ("LiveResult", "live"),
    "pipeline.stylizer.look": ("Look",),
    "pipeline.media.excerpt": ("Excerpt",),
    "pipeline.stylizer.stylizer": ("Stylizer",),
    "styles.file": ("Style", "list_styles", "load_style"),
    "training.job": ("TrainResult", "train"),
    "training.recipe": ("Recipe",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
