"""Layered material models, fitted to what the data says of β at each frequency and angle."""
