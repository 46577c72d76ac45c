"""What a scope lends to a council in a channel that is shared with another organisation."""

from bot.config.file import ScopeTable


def has_folder(scope: ScopeTable, channel: str, shared: bool) -> bool:
    """Outsiders read what seats repeat from it, so there the scope must name the channel."""
    return bool(scope.folder) and (not shared or channel in scope.channels)
