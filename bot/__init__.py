"""Council: several models work on one decision. The public surface is the `council` command."""
