"""What the command line does, as functions. Each returns what its command prints with `--json`.

`settings` is `--set`: a nested or dotted dict, or a list of `KEY=VALUE` texts. It wins over the
files in `config`. Bad input raises `InputError`. Each function imports what it needs only after
it has checked its input, so that errors come at once.
"""
