"""Starts the example API on a free port, runs the example flows against it, and stops it.

python examples/demo.py dist/klaus.pyz
"""

import subprocess
import sys
import threading
from pathlib import Path

from server import NotesServer

RUNS = (["flows"], ["data/logins.yaml", "--data", "data/logins.csv"])


def main(zipapp):
    with NotesServer(port=0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        options = ["--text", "--var", f"baseUrl=http://{address}", "--var", f"wsUrl=ws://{address}"]
        print(f"The example API is at http://{address}, and the working folder is examples/.")
        codes = []
        for arguments in RUNS:
            print("\n$ klaus run", *arguments, *options, flush=True)
            command = [sys.executable, Path(zipapp).resolve(), "run", *arguments, *options]
            codes.append(subprocess.run(command, cwd=Path(__file__).parent).returncode)
        server.shutdown()
    return next(filter(None, codes), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
