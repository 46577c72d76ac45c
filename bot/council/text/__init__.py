"""Functions on plain text, which know nothing of councils.

`quotations` finds a quotation in its source, and `figures` finds the numbers that a text claims.
`numbered` reads answers to numbered questions, `differences` compares two revisions, and `wording`
has small pieces of English. None of them calls a model, so each gives the same result on replay.
"""
