"""Plain data to plots and HTML. Nothing here computes a statistic."""
