"""A spectrum as a boundary condition at every frequency, and its forms for other solvers."""
