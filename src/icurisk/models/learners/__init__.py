"""The classifiers that need no folder of their own, and what all learners share."""
