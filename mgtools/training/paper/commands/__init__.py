"""`mgtools paper ...`: one command for each of the paper's experiments."""
