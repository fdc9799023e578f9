"""Worker processes, which let `--jobs` and `klaus load` use every core."""
