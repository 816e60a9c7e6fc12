"""All bins at once: an angle-dependent admittance, set-up errors and a point source.

The array's likelihood is expanded to second order about the current estimate. `layered` finds the
material and the set-up that maximize that expansion, and the two steps alternate. Symbols in
shapes, beside those of `zetafield.inference.wave`:

C : clusters of M microphones each; a large array is split into several
N : nodes in sin²θ at which the likelihood is expanded
S : set-up errors
"""
