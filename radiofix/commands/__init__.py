"""One module a command. Each imports its heavy parts only when it runs, so `--help` stays quick."""
