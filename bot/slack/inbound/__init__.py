"""What Slack sends us: the listeners, and a payload as a command."""
