"""Commits commands, and drives each council's turns and outbox."""
