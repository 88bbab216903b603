"""Our own tasks' names, and the flags of the options that they declare.

They stand here so that help need not load the tasks. No flag has a default or a range of its own: the task's
declaration has those, and refuses a flag that it does not take.
"""

from typing import Annotated

import typer

Task = Annotated[str, typer.Argument(help="a, b, clicks, or your own task's .py file.")]
Likelihood = Annotated[str | None, typer.Option(help="Canoe: first-passage (the default) or position.")]
AsPublished = Annotated[bool, typer.Option("--as-published", help="Canoe: the paper's own method.")]
Nondecision = Annotated[float | None, typer.Option(help="Canoe: seconds from decision to key; 0 by default.")]
Policy = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Canoe: a policy of your own, such as height=135."),
]
Loss = Annotated[str | None, typer.Option(help="Clicks: zero-one shows that loss's bias.")]
TrueKappa = Annotated[bool, typer.Option("--true-kappa", help="Clicks: observers know each trial's own κ.")]
Sigma = Annotated[float | None, typer.Option(help="Clicks: sensory noise; by default 0 for optimal and 1 for design.")]
Snr = Annotated[float | None, typer.Option(help="Clicks: find the rates with this S.")]
Accuracy = Annotated[float | None, typer.Option(help="Clicks: find the rates with this accuracy.")]
Kappa = Annotated[float | None, typer.Option(help="Clicks: log(high/low) for those rates; log 4 by default.")]
Probes = Annotated[bool, typer.Option("--probes", help="Clicks: find trials that tell the observers apart.")]
