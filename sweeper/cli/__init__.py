"""The command line. Commands parse arguments, call one function and print."""
