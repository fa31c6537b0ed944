"""fake_runner.py MLN_RUN MODE bench ...: runs the artifact once, and makes its times up.

Every candidate seems twice as fast as what it races. In the mode "slower", the whole model does not. In "interrupt",
the tuner gets SIGINT as soon as the file that $TUNED names has a winner.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

program, mode, *arguments = sys.argv[1:]
if mode == "interrupt" and (file := Path(os.environ["TUNED"])).exists() and '"speedup": 2' in file.read_text():
    os.kill(os.getppid(), signal.SIGINT)
    signal.pause()

arguments[arguments.index("--runs") + 1] = "1"
calls = json.loads(subprocess.check_output([program, *arguments]))["profile"]
times = [1 if "_trial" in call["kernel"] else 2 for call in calls]
whole = sum(3 - time for time in times) if mode == "slower" else sum(times)
print(json.dumps({"median_ms": whole, "profile": [{"ms": time} for time in times]}))
