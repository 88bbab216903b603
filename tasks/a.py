"""Experiment A of Khodadadi, Fakhari and Busemeyer (2017): a cue tells easy canoe trials from hard ones."""

from functools import partial

from ..analysis.canoe import behaviour_sections, checks, model_sections, questions, trials
from ..analysis.canoe.optimal import CanoeOptimal
from ..analysis.task import Task, Words, crossed, running_mean
from ..experiments.canoe_task.columns import CanoeRow
from ..experiments.canoe_task.importing import read_published
from ..experiments.canoe_task.protocol import CanoeProtocol
from ..experiments.canoe_task.screens import CanoeScreens
from ..models.canoe import CUED, UNCUED
from ..stimuli.canoe import SettingsOfA

task = Task(
    name="a",
    title="Canoe Experiment A",
    settings=SettingsOfA,
    row=CanoeRow,
    protocol=CanoeProtocol,
    screens=CanoeScreens,
    models=tuple(CUED.values()),
    other_models=tuple(UNCUED.values()),
    importer=read_published,
    usable=trials.usable,
    above_chance=lambda rows: rows["condition"] == "easy",
    left_out=(
        "Timeouts and trials with a clock fault or a lost focus were left out of regressions. All that had feedback "
        "taught the models."
    ),
    variables=trials.variables,
    outcomes=trials.OUTCOMES,
    terms=crossed("block", "hard"),
    wording={"hard": Words("difficulty", "in hard trials than in easy ones", "in easy trials")},
    flags=trials.flags,
    options=trials.CanoeOptions,
    prepare=trials.history_of,
    questions=(questions.answers,),
    model_free=("feedback",),
    behaviour=(behaviour_sections.learning, behaviour_sections.optimality),
    model_checks=(
        checks.stability,
        model_sections.thresholds,
        checks.predictive_checks,
        model_sections.detection,
    ),
    methods=behaviour_sections.methods,
    live=partial(running_mean, outcome="threshold", label=trials.OUTCOMES["threshold"]),
    optimal=CanoeOptimal,
)
