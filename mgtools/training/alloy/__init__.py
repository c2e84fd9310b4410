"""Fitting and evaluating the models of the task `alloy`."""
