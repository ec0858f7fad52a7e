"""Regression by formula: its syntax, design matrix, imputation, fit and tests."""
