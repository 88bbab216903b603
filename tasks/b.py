"""Experiment B of Khodadadi, Fakhari and Busemeyer (2017): as A, but with no cue."""

from dataclasses import replace

from ..stimuli.canoe import SettingsOfB
from . import a

task = replace(
    a.task,
    name="b",
    title="Canoe Experiment B",
    settings=SettingsOfB,
    models=a.task.other_models,
    other_models=a.task.models,
)
