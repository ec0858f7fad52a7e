"""What a model remembers of its training data, and how new data is checked against that."""
