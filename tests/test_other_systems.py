"""All but labs works with what Python has on Windows and macOS. The systems are only simulated."""

import json
import os
import shutil
import subprocess
import sys

from tests.checkout import CHECKOUT

WITHOUT_A_LAB = [
    "info ring:4",
    "compare ring:4 path:4",
    "draw ring:4 -o ring.svg",
    "export ring:4 -o ring.gml",
    "export ring:4 -o ring.gml",  # replaces the file
    "route ring.gml 0 2",
    "check ring:4",
    "rules ring:4",
    "rules ring.gml",
    "sim mesh:2x2 --load 0.1",
    "broadcast mesh:2x2",
    "collective ring:4 allreduce --bytes 1MB",
    "embed hypercube:2 mesh:2x2",
    "sweep small.toml --workers 1",
    "papers --help",
    "run --help",
]
WITH_A_LAB = ["run ring:4", "up ring:4", "doctor", "ls", "ping a 0 1", "broadcast ring:4 --on emu"]
PROGRAM = """
import json, sys
from hoplab.cli.main import main
import hoplab.reproduction.papers
codes = []
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as end:
        codes.append(end.code)
print(json.dumps(codes))
"""


def test_only_labs_need_linux(tmp_path):
    shutil.copy(CHECKOUT / "tests/windows.py", tmp_path / "sitecustomize.py")
    (tmp_path / "small.toml").write_text('networks = "ring:4"\n')
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *WITHOUT_A_LAB, *WITH_A_LAB],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    codes = json.loads(done.stdout.splitlines()[-1])
    assert codes == [0] * len(WITHOUT_A_LAB) + [3] * len(WITH_A_LAB), done.stderr
    assert done.stderr.count("hoplab: labs need Linux, not win32") == len(WITH_A_LAB)
