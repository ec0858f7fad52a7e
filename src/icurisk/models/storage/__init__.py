"""The model file: its archive, its schema and the migration from earlier formats."""
