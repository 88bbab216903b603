from choicelab.models.canoe import CONSTANT, Model, Parameter, Rule, bounded


def learn(own, other, trial):
    """Grow hastier after a win, and more careful after a loss."""
    if trial.correct:
        own.level = bounded(own.level - own.haste)
    else:
        own.level = bounded(own.level + own.care)


model = Model(
    "win-stay",
    shape=CONSTANT,
    rule=Rule(
        (
            Parameter("haste", 0, 30, typical=(2, 4), neutral=0),
            Parameter("care", 0, 30, typical=(6, 10), neutral=0),
        ),
        learn,
    ),
    nests=("constant",),
)
