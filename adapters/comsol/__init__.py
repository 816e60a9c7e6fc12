"""COMSOL: its files, and a live model through MPh."""
