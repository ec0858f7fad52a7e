"""The first draft of a source's mapping: certain matches, guesses, and what is unknown."""
