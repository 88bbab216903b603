"""Experiment A of Khodadadi, Fakhari and Busemeyer (2017): a cue tells easy canoe trials from hard ones."""

from ..analysis.task import Task
from ..experiments.canoe_task.columns import CanoeRow
from ..experiments.canoe_task.importing import read_published
from ..experiments.canoe_task.protocol import CanoeProtocol
from ..experiments.canoe_task.screens import CanoeScreens
from ..models.canoe import CUED, UNCUED
from ..stimuli.canoe import CanoeSettings

task = Task(
    name="a",
    title="Canoe Experiment A",
    settings=CanoeSettings,
    row=CanoeRow,
    protocol=CanoeProtocol,
    screens=CanoeScreens,
    models=tuple(CUED.values()),
    other_models=tuple(UNCUED.values()),
    importer=read_published,
)
