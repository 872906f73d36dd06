"""The commands of the README and the tutorial, with the output that those pages show.

In a `sh` block each line is a command; in a `console` block, `$ command` is followed by its output,
where `...` stands for any lines. A command exits with 0, or as its comment says: `exits with 1`.
"""

import re
import shlex
from dataclasses import dataclass

from tests.checkout import CHECKOUT

PAGES = "README.md", "docs/tutorial.md"
# The beginnings of commands that are only parsed.
TOO_SLOW = "papers", "sweep examples/evaluation.toml"

NUMBER = r"[\d,]*\d(?:\.\d+)?"
# What differs from one lab to the next: times, rates, and counts of packets and of rule changes.
MEASURED = re.compile(
    rf"(?<![\d.])[\d,]+\.\d+(?!\.?\d)|{NUMBER}(?=%| (?:us|ms|s|MB|Mbit/s|rule changes)\b)"
)
MEASURED_COLUMN = re.compile(r"\b(s|us|ms|packets|lost|no path|stretch|at most)$")


@dataclass
class Command:
    arguments: list[str]
    in_lab: bool
    code: int
    shown: list[str]

    @property
    def runs(self):
        return not " ".join(self.arguments).startswith(TOO_SLOW)

    def pattern(self):
        """A regular expression for the `plain` output."""
        parts, header, previous = [], [], ""
        for line in filter(None, map(str.strip, self.shown)):
            if line == "...":
                parts.append(r"(?:.*\n)*?")
            elif not line.strip("─"):
                header = re.split(r" {2,}", previous)
            else:
                cells = re.split(r" {2,}", line)
                names = header if len(header) == len(cells) else [""] * len(cells)
                parts.append(" ".join(map(self._cell, names, cells)) + r"\n")
            previous = line
        return "".join(parts)

    def _cell(self, column, text):
        if not self.in_lab:
            return re.escape(text)
        if MEASURED_COLUMN.search(column) and re.fullmatch(NUMBER, text):
            return NUMBER
        fixed = NUMBER.join(map(re.escape, MEASURED.split(text)))
        return re.sub(r"\w+(?=\\ datapath)", r"\\w+", fixed)


def plain(output):
    """The output without its spacing and its tables' rules."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    return "".join(f"{line}\n" for line in lines if line.strip("─"))


def commands(page):
    """The page's `hoplab` commands, in order."""
    text = (CHECKOUT / page).read_text().replace("\\\n", "")
    for kind, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", text):
        for entry in block.splitlines() if kind == "sh" else re.split(r"(?m)^\$ ", block)[1:]:
            line, *shown = entry.splitlines() or [""]
            if found := re.match(r"(sudo )?(?:scripts/)?hoplab (.*)", line):
                code = re.search(r"#.*exits with (\d+)", line)
                arguments = shlex.split(found[2], comments=True)
                yield Command(arguments, bool(found[1]), int(code[1]) if code else 0, shown)


def swept():
    """The experiment files that these pages run."""
    every = (command for page in PAGES for command in commands(page) if command.runs)
    return {CHECKOUT / each.arguments[1] for each in every if each.arguments[0] == "sweep"}
