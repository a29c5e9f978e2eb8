"""A pip for the tests of what gpuwhy does around an installer. The lab uses the real ones.

Its one wheel is TensorFlow 2.17.0, kept in `~/wheel`. TEST_PIP names a verb at which to fail, or to kill its caller.
"""

import os
import shutil
import signal
import sys
from pathlib import Path

site, home, verb = Path(__file__).parent.parent, Path.home(), sys.argv[1]
if "--dry-run" in sys.argv:
    sys.exit("no such option: --dry-run")
with (home / "calls").open("a") as calls:
    print(verb, file=calls)
if verb == "uninstall":
    for record in list(site.glob("tensorflow*.dist-info/RECORD")):
        for line in record.read_text().splitlines():
            (site / line.split(",")[0]).unlink(missing_ok=True)
        shutil.rmtree(record.parent)
elif verb == "install":
    shutil.copytree(home / "wheel", site, dirs_exist_ok=True)
if os.environ.get("TEST_PIP") == f"kill {verb}":
    os.kill(os.getppid(), signal.SIGKILL)
sys.exit(os.environ.get("TEST_PIP") == f"fail {verb}")
