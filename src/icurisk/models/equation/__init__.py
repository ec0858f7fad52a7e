"""A regression or additive model as plain data, from which it is printed, drawn and calculated."""
