"""The rules. Pure: no I/O, clock, randomness, Slack or SDK."""
