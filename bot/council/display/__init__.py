"""What people are shown of a council, as data for each front to draw.

`cards` makes the live summary, and `messages` makes what is posted and the transcript. `caveats`
and `coverage` add what every outcome must admit, so that no protocol can leave it out. All of it is
computed from the council's state, and none of it changes that state.
"""
