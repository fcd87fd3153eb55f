"""The bundled style files and their thumbnails. Importing this module does not import ONNX."""

from pathlib import Path

BUNDLED_DIRECTORY = Path(__file__).parent
DEFAULT_STYLE = "starry-night"
