"""Finds an installed browser."""

import os
import shutil
from pathlib import Path

from gate_action.formats.environment import BrowserName
from gate_core.errors import UsageError

_EXECUTABLES = {
    BrowserName.CHROME: (
        *("chromium", "google-chrome", "google-chrome-stable", "chromium-browser"),
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
    ),
    BrowserName.FIREFOX: ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"),
}


def find_browser(name: BrowserName) -> Path:
    variable = f"EVAL_GATE_{name.upper()}"
    override = os.environ.get(variable)
    for executable in (override,) if override else _EXECUTABLES[name]:
        if path := shutil.which(executable):
            return Path(path)
    message = (
        f"no browser at {override}, the value of {variable}; correct or unset it"
        if override
        else f"no {name} browser was found; run `eval-gate doctor --install`, or set {variable} to its path"
    )
    raise UsageError("browser_not_found", message)
