"""Pages for clinicians: one stay's explanation, and a ward. They are drawn without Matplotlib."""
