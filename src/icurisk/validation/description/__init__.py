"""What the data holds, before any model: Table 1, missing values, charting and faults."""
