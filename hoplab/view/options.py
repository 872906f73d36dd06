"""The options of `view`."""

from dataclasses import dataclass

from hoplab.common.options import Configuration, option
from hoplab.common.values import Flag, Whole


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ViewOptions(Configuration):
    port: int = option(0, Whole(0, 65535), "The port on 127.0.0.1. Default: a free one.", "N")
    read_only: bool = option(False, Flag(), "Show the lab, and refuse every action.")
