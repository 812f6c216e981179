"""What every layer uses: config, platforms, errors, console, files, git and subprocesses."""
