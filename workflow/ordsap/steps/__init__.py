"""Prepares, runs and finishes the workflow. `rules` has one function for each Snakemake rule."""
