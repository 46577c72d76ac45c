"""Files and folders as text."""
