"""Where the process starts, however klaus is installed."""

import sys


def launch() -> None:
    from klaus.cli.main import main

    sys.exit(main())


if __name__ == "__main__":
    launch()
