"""The report: one self-contained HTML page."""

import base64
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from ...records.writer import replace_file
from .blocks import Part
from .charts import Chart
from .drawing import rendered


def render_page(
    title: str, findings: Sequence[str], outline: Sequence[Part], draw: Callable[[str], Figure], folder: Path | None
) -> str:
    """With a `folder`, each figure is also saved there as PNG and SVG."""
    images = {}
    for chart in [part for part in outline if isinstance(part, Chart)]:
        figure = draw(chart.name)
        png = rendered(figure, "png")
        images[chart.name] = base64.b64encode(png).decode()
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            figure.set_layout_engine("none")  # it is laid out already
            replace_file(folder / f"{chart.name}.png", png)
            replace_file(folder / f"{chart.name}.svg", rendered(figure, "svg"))
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(title=title, findings=findings, outline=outline, images=images, version=version("choicelab"))
