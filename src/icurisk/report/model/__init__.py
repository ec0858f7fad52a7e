"""Report sections on the inside of a fitted model: coefficients, functions and importance."""
