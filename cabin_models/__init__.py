"""Air, materials, cabins and their sound fields."""
