"""The command that shows a running lab in the browser."""

import json
import signal
from contextlib import suppress
from typing import Any

import typer

from hoplab.cli.options import Json, LabName, flags
from hoplab.cli.output import note
from hoplab.view.options import ViewOptions

app = typer.Typer()


@app.command()
@flags(ViewOptions)
def view(lab: LabName, as_json: Json = False, **options: Any) -> None:
    """Watch and work a running lab in the browser.

    It prints the link to the page, and serves it until Ctrl-C.
    """
    from hoplab.view.server import View

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with View(lab, **options) as served, suppress(KeyboardInterrupt):
        print(json.dumps({"url": served.url}) if as_json else served.url, flush=True)
        note("open this link in a browser; Ctrl-C ends the view, and the lab stays")
        served.wait()
