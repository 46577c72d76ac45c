"""The data of a council.

A council is opened with a `charter`. `commands` ask things of it, `events` record what happened,
and `state` folds those events. `entries` are the things said, `calls` sums up the model calls, and
`view` describes what people are shown.

Events, and every value inside one, are stored and read back for ever. So a field may be added with
a default, and none may be renamed. Commands and the state are never stored.
"""
