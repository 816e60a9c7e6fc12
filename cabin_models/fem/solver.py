"""The public function that solves a cabin's field."""

from collections.abc import Callable, Mapping

from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem.porous_domains import FluidModel
from zetafield.cabin_models.fem.solved_field import SolvedField
from zetafield.cabin_models.fem.sources import Piston, PointSource
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.validation import validate_range

DEFAULT_TOLERANCE = 5e-4  # relative error of a reduced solution
MAX_TOLERANCE = 0.01


def solve(
    cabin: Cabin,
    materials: Mapping[str, Material],
    source: Piston | PointSource,
    frequencies: ArrayLike,
    *,
    air: Air = STANDARD_AIR,
    order: int | None = None,
    on_frequency: Callable[[], object] = lambda: None,
    domains: Mapping[str, FluidModel] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> SolvedField:
    """Solve a cabin's frequency response, reusing cached solutions. Needs the extra `fem`.

    With exp(+jωt) and the normal n out of the air, the pressure obeys ∇²p + k²p = −jωρQδ in the
    air and ∂p/∂n + jkp/ζ = jωρv on the walls. Q is the volume velocity of a point source, and v is
    the velocity of a piston into the air. A porous domain is a fluid with a complex density ρ and
    compressibility C, in which ∇·(∇p/ρ) + ω²Cp = 0; p and ∂p/∂n over ρ are continuous at its faces.

    Parameters
    ----------
    cabin : Cabin
        With a volume mesh.
    materials : mapping of str to Material
        By surface name, treated as locally reacting. The other walls are rigid.
    source : Piston or PointSource
    frequencies : (F,) array_like
        In Hz, strictly increasing.
    air : Air
    order : int, optional
        Polynomial order. By default, each frequency gets the lowest order that resolves it.
    on_frequency : callable
        Called without arguments after each frequency.
    domains : mapping of str to FluidModel, optional
        A porous model or `AirGap` for each of `cabin.porous_domains` that is solved as a fluid.
        Any other domain is left out, so its faces are walls and can have `materials`.
    tolerance : float
        Closely spaced frequencies share a factorization and are solved in a reduced basis, until
        the estimated RMS error in the air is below this fraction of the median pressure. At 0,
        the matrix of every frequency is factored.

    Returns
    -------
    SolvedField
    """
    from zetafield.cabin_models.fem.discretization import Discretization  # loads NGSolve

    validate_range("tolerance", tolerance, 0, MAX_TOLERANCE)
    discretization = Discretization(
        cabin, materials, source, frequencies, air=air, order=order, domains=domains or {}
    )
    return discretization.solve_field(tolerance, on_frequency)
