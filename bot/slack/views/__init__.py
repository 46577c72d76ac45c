"""Cards, messages, modals and Home as Block Kit. Nothing here calls Slack or the database.

Slack refuses a whole message for one part that is too long, so every piece is kept within its
limit. Words from people and models are drawn as rich text or plain text, in which they can notify
nobody.
"""
