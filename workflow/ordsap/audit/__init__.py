"""Hashes, the log, the lock, and the output folder that they protect."""
