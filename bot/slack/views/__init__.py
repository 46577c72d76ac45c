"""Cards, messages, modals and Home as Block Kit. Nothing here calls Slack or the database."""
