"""Why a model gives the risks that it does, in terms of clinical variables. Works on any model."""
