"""The interface that a protocol implements, and the parts that protocols share.

`protocol` is the interface. `moves`, `positions`, `choices`, `roster` and `buttons` are parts to
build a protocol from. `citations`, `sources` and `echoes` track what an answer rests on, which the
engine does for every protocol.

Nothing here knows any one protocol, and all changes to a council go through `Council.record`.
"""
