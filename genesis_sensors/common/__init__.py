"""What every layer uses: the checks of arguments and options, and where files are cached."""
