"""The command line: arguments, standard streams and exit codes."""
