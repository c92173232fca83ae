"""Turns each stage of the procedure into result rows."""
