"""Clinical knowledge, kept as data files and validated on load."""
