"""What several tests share: simulated trials, ways to run a plan, and an independent solver."""
