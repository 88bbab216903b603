"""The built-in tasks, a file each, and all that a lab needs to declare another."""

from ..analysis.options import FitOptions
from ..analysis.output.blocks import Finding, Heading, Table, Text
from ..analysis.output.charts import Bars, Chart, Guide, Histogram, Line, Panel, binned, mean_line
from ..analysis.sections.behaviour import learning_curves
from ..analysis.sections.checks import predictive_checks
from ..analysis.study import Study
from ..analysis.task import Task, Words, added, answered, crossed, intact
from ..experiments.fixed_blocks import FixedBlocks, FixedBlockScreens
from ..experiments.timed_blocks import TimedBlockRow, TimedBlocks, TimedBlockScreens
from ..models.likelihood import Quantity, Surface
from ..models.parameter import Parameter
from ..models.plain import PlainModel
from ..records.schema import Row
from ..stimuli import artwork
from ..stimuli.fixed_blocks import FixedBlockSettings, FixedBlockTexts
from ..stimuli.settings import Question
from ..stimuli.timed_blocks import TimedBlockSettings, TimedBlockTexts
from ..stimuli.trial import Response, side_name

__all__ = [
    "Bars",
    "Chart",
    "Finding",
    "FitOptions",
    "FixedBlockScreens",
    "FixedBlockSettings",
    "FixedBlockTexts",
    "FixedBlocks",
    "Guide",
    "Heading",
    "Histogram",
    "Line",
    "Panel",
    "Parameter",
    "PlainModel",
    "Quantity",
    "Question",
    "Response",
    "Row",
    "Study",
    "Surface",
    "Table",
    "Task",
    "Text",
    "TimedBlockRow",
    "TimedBlockScreens",
    "TimedBlockSettings",
    "TimedBlockTexts",
    "TimedBlocks",
    "Words",
    "added",
    "answered",
    "artwork",
    "binned",
    "crossed",
    "intact",
    "learning_curves",
    "mean_line",
    "predictive_checks",
    "side_name",
]
