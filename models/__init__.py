"""The shipped checkpoints, one folder each."""
