"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ProjectArgument = Annotated[
    Path, typer.Argument(metavar="[DIR]", help="The project directory.", show_default=False)
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="The directory of a finished run.")]
PolicyFile = Annotated[Path | None, typer.Option(metavar="FILE", help="By default, ./eval-policy.toml.")]
TrustedRoot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="By default, the public Sigstore trusted root.")
]
ModeOption = Annotated[
    str | None, typer.Option(help="pr (the default), nightly, release_candidate or manual_audit.")
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Evaluate this model instead of the configured one.")
]
PolicyOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="By default, eval-policy.toml in DIR.")
]
RunId = Annotated[str | None, typer.Option(metavar="ID", help="The run id, an input to its seeds.")]
Nonce = Annotated[str | None, typer.Option(metavar="TEXT", help="An input to the public seed.")]
Cases = Annotated[Path | None, typer.Option(metavar="FILE", help="Custom cases, for manual_audit.")]
Pools = Annotated[list[str] | None, typer.Option(help="A pool for manual_audit; may be repeated.")]
Browser = Annotated[str | None, typer.Option(help="chrome (the default) or firefox.")]
Key = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Sign with this cosign key; its password is COSIGN_PASSWORD."),
]
Baseline = Annotated[
    Path | None, typer.Option(metavar="RUN", help="Run the public cases of RUN and test for a regression.")
]
BaselineStatus = Annotated[str | None, typer.Option(hidden=True)]
