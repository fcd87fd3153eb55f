"""The compact architectures, `fast` and `fast-rnn`."""
