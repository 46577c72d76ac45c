"""Slack: listeners in, Block Kit out."""
