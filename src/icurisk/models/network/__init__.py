"""Neural networks: trained by JAX, and run by NumPy alone."""
