"""The `sysid` command: one thin file for each subcommand."""
