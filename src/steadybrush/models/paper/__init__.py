"""The paper's architectures, `sfn` and `rnn`."""
