"""The report: one self-contained HTML page."""

import base64
import io
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from .blocks import Part
from .charts import Chart
from .drawing import PRINT_DPI, rendered

_SCREEN_DPI = 104


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    png = rendered(figure, "png", PRINT_DPI)
    figure.set_layout_engine("none")  # it is laid out already
    return {f"figures/{name}.png": png, f"figures/{name}.svg": rendered(figure, "svg")}


def _for_the_screen(png: bytes) -> dict[str, object]:
    image = Image.open(io.BytesIO(png))
    image.convert("RGB").reduce(2).save(smaller := io.BytesIO(), "png", compress_level=3)
    return {"png": base64.b64encode(smaller.getvalue()).decode(), "width": round(image.width * _SCREEN_DPI / PRINT_DPI)}


def render_page(title: str, findings: Sequence[Mapping], outline: Sequence[Part], files: Mapping[str, bytes]) -> str:
    """`files` holds the figures."""
    images = {
        part.name: _for_the_screen(files[f"figures/{part.name}.png"]) for part in outline if isinstance(part, Chart)
    }
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(title=title, findings=findings, outline=outline, images=images, version=version("choicelab"))
