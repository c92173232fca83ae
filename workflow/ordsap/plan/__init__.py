"""The statistical analysis plan: its frozen model and its loader."""
