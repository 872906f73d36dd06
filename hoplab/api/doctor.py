"""`doctor`: what labs need of this machine, and a small lab on each datapath as the proof."""

from dataclasses import replace

from hoplab.api.lab import Lab
from hoplab.common.errors import HoplabError, collecting_warnings
from hoplab.emu.linux.programs import Need
from hoplab.emu.machine import Diagnosis, diagnose
from hoplab.emu.switches.choice import BACK_ENDS, choose_datapath


def doctor(*, quick: bool = False) -> Diagnosis:
    """What labs need of this machine, how to get what it lacks, and which datapaths work.

    Each datapath must carry packets through a lab of two switches. `quick` starts no lab.
    """
    found = diagnose(choose_datapath("auto"))
    found = replace(found, run_datapath=choose_datapath("auto", prefer_bpf=True))
    if quick:
        return found
    taken = found.datapath, found.run_datapath
    trials = tuple(_trial(name, needed=name in taken) for name in BACK_ENDS)
    ok = found.ok and not any(trial.blocks_labs for trial in trials)
    return replace(found, ok=ok, datapaths=trials)


def _trial(datapath: str, *, needed: bool) -> Need:
    try:
        with collecting_warnings(), Lab("path:2", datapath=datapath) as lab:
            report = lab.probe()
        ok = report.passed
        detail = f"a lab of two switches delivered {report.delivered} of {report.pairs} pairs"
    except HoplabError as error:
        ok, detail = False, str(error)
    except Exception as error:  # what no check foresaw is what the lab is tried for
        ok, detail = False, f"the lab failed with {type(error).__name__}: {error}"
    return Need(datapath, ok, needed and not ok, detail)
