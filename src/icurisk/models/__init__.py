"""scikit-learn estimators, the recipes that name them, calibration and the model file."""
