"""Eligibility, cleaning, the named feature sets and the learnt steps that follow them."""
