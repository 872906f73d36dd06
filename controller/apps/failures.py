"""An app's exceptions, each in one line: the file, the line, the error and a hint."""

import logging
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path

import os_ken

from hoplab.common.errors import InputError, spell
from hoplab.common.usercode import describe_error
from hoplab.controller.apps.choice import OPENFLOW_PORT, REMOTE
from hoplab.controller.apps.removed import Removed
from hoplab.controller.apps.ryu_names import PACKAGES

LONGEST_ERROR = 400  # characters; an exception may quote a whole packet

_LIBRARIES = (
    "<",
    *(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib")),
    f"{Path(os_ken.__file__).parents[1]}{os.sep}",  # with the other installed packages
    f"{Path(__file__).parents[2]}{os.sep}",  # Hoplab
)
_PYTHON_2_NAMES = ("iteritems", "itervalues", "iterkeys", "has_key", "xrange", "unicode", "buffer")


class Reporter(logging.Handler):
    """Passes on each exception that is logged, as those of handlers and threads are."""

    def __init__(self, report: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self._report(describe(record.exc_info[1]))


def describe(error: BaseException) -> str:
    """The exception, at the last line of the user's own code that it passed."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Removed):
        return f"the app uses {error}, which os-ken has removed: {_use_ryu()}"
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    own = [file for file in files if not file.startswith(_LIBRARIES)]
    if isinstance(error, SyntaxError) and error.filename:
        own, text = [error.filename], f"{type(error).__name__} at line {error.lineno}: {error.msg}"
    else:
        text = describe_error(error, own[-1] if own else "")
    place = f"{own[-1].removeprefix(os.getcwd() + os.sep)}: " if own else ""
    hint = _hint(error)
    return f"{place}{' '.join(text.split())[:LONGEST_ERROR]}{f'; {hint}' if hint else ''}"


def _hint(error: BaseException) -> str | None:
    name = getattr(error, "name", None) or ""
    if isinstance(error, ImportError):
        if name.partition(".")[0] in (*PACKAGES, "eventlet", "tinyrpc"):
            if re.search(r"\b(simple_switch|simple_monitor|example_switch)", error.msg):
                return "of Ryu's samples only simple_switch_13 is built in: give the others' files"
            return f"if Ryu has that, os-ken has removed it: {_use_ryu()}"
        if isinstance(error, ModuleNotFoundError):
            return f"put it beside the app, or install it with `{sys.executable} -m pip`"
    if isinstance(error, KeyError) and error.args == ("wsgi",):  # another app's context
        return f"os-ken has removed the web server: {_use_ryu()}"
    if name in _PYTHON_2_NAMES or "Missing parentheses in call to 'print'" in str(error):
        return "this is Python 2: convert the app to Python 3"
    if isinstance(getattr(error, "obj", None), bytes) and name == "protocol_name":
        return "the last item of `protocols` may be the payload, which is bytes and not str"
    if "No OpenFlow version is available" in str(error):
        return "the apps' OFP_VERSIONS must have a version in common"
    return None


def _use_ryu() -> str:
    remote = spell("controller", f"{REMOTE}:{OPENFLOW_PORT}")
    return f"run the app in ryu-manager on Python 3.9, and give {remote}"
