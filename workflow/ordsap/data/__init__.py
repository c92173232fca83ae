"""From files to the subjects of one analysis, and their design matrix."""
