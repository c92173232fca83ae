"""Likelihoods, the solver and inference. Arrays in, arrays out: no pandas and no files."""
