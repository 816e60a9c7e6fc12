"""Abaqus input files: their meshes, and impedances for them."""
