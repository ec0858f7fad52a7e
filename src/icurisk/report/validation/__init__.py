"""The sections, sentences and methods that validation reports are made of."""
