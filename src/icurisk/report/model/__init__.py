"""A section on each kind of thing that a fitted model can tell of itself."""
