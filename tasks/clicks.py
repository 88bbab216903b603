"""The dynamic clicks task of Radillo, Veliz-Cuba, Josić and Kilpatrick (2019)."""

from ..analysis.clicks import sections, trials
from ..analysis.clicks.design import ClicksDesign
from ..analysis.clicks.optimal import ClicksOptimal
from ..analysis.clicks.tuning import tuning
from ..analysis.task import Task, Words
from ..experiments.clicks_task.columns import ClicksRow
from ..experiments.clicks_task.importing import read_published
from ..experiments.clicks_task.protocol import ClicksProtocol
from ..experiments.clicks_task.screens import ClicksScreens
from ..models.clicks import OBSERVERS, WITH_HISTORY
from ..stimuli.clicks import ClicksSettings

task = Task(
    name="clicks",
    title="Dynamic clicks task",
    settings=ClicksSettings,
    row=ClicksRow,
    protocol=ClicksProtocol,
    screens=ClicksScreens,
    models=tuple(OBSERVERS[name] for name in ("linear", "nonlinear", "linear-adapting")),
    other_models=(OBSERVERS["bounded"], *WITH_HISTORY.values()),
    importer=read_published,
    usable=trials.usable,
    left_out=(
        "Trials with an early key, no key, a broken sound, a clock fault or a lost focus were left out of fits and "
        "regressions."
    ),
    variables=trials.variables,
    outcomes={"correct": "Accuracy"},
    terms=trials.terms,
    wording={
        "duration": Words("duration", "with each second of sound", "at a duration of 0"),
        "since_swap": Words("time since the last swap", "with each second since the last swap", "at a swap"),
        "log_since_swap": Words(
            "time since the last swap", "with each doubling of the time since the last swap", "a second after a swap"
        ),
        "log_since_recent_swap": Words(
            "time since a recent swap", "with each doubling of the time since a recent swap", "a second after a swap"
        ),
        "click_difference": Words(
            "lead in clicks", "with each click that one side leads by", "where neither side leads"
        ),
        "snr": Words("signal-to-noise rate", "with each unit of the signal-to-noise rate", "with no signal"),
        "hazard_rate": Words("hazard rate", "with each swap per second", "with no swaps"),
    },
    options=trials.ClicksOptions,
    prepare=trials.choices_of,
    model_question="observer",
    questions=(tuning,),
    behaviour=(sections.accuracy, sections.what_drives_choices),
    model_checks=(sections.posteriors,),
    methods=sections.methods,
    title_of=sections.title_of,
    live=sections.psychometric,
    optimal=ClicksOptimal,
    design=ClicksDesign,
)
