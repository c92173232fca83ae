"""The report, written from the results and the provenance alone. It computes nothing."""
