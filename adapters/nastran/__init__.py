"""Nastran decks: their meshes, and absorbers for them."""
