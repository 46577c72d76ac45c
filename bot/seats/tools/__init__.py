"""What a call can do. It is given a list of toolsets, so what is offered is just what can run."""
