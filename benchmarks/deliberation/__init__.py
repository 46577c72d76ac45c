"""Measures deliberation on hidden-profile tasks, where the answer needs every seat's own fact."""
