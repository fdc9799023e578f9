"""timer.py RESULT_FILE COMMAND... writes the command's exit code, seconds and peak bytes.

A child's peak memory starts at its parent's, so the parent has to be as small as this script.
"""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
with open(sys.argv[1], "w") as result:
    unit = 1 if sys.platform == "darwin" else 1024
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * unit, file=result)
