"""The plan's procedure: checks, decisions and effects. `rows` turns them into results."""
