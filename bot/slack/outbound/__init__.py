"""What we ask of Slack: the paced client, and a council's place."""
