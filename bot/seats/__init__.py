"""One turn of one model: its prompt, its tool loop and the proof of what it was sent."""
