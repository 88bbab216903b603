"""The dynamic clicks task of Radillo, Veliz-Cuba, Josić and Kilpatrick (2019)."""

from ..analysis.task import Task
from ..experiments.clicks_task.columns import ClicksRow
from ..experiments.clicks_task.importing import read_published
from ..experiments.clicks_task.protocol import ClicksProtocol
from ..experiments.clicks_task.screens import ClicksScreens
from ..models.clicks import OBSERVERS
from ..stimuli.clicks import ClicksSettings

task = Task(
    name="clicks",
    title="Dynamic clicks task",
    settings=ClicksSettings,
    row=ClicksRow,
    protocol=ClicksProtocol,
    screens=ClicksScreens,
    models=tuple(OBSERVERS.values()),
    importer=read_published,
)
