"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class _Preconditioner:
    """The running covariance of a gradient G on one side, GGᵀ or GᵀG, and its eigenvectors."""

    covariance: Tensor
    eigenbasis: Tensor  # columns in order of decreasing eigenvalue


@dataclass(frozen=True)
class _ParameterState:
    first_moment: Tensor
    second_moment: Tensor  # in the eigenbases
    left: _Preconditioner
    right: _Preconditioner


class Soap:
    """A SOAP optimizer for batches of matrices, each with its own preconditioners.

    All state is updated in place, so that a step can be captured in a CUDA graph.

    Parameters
    ----------
    parameters : sequence of (..., rows, columns) Tensors
    initial_gradients : sequence of Tensor
        Initialize the preconditioners, and do not change the parameters.
    betas : tuple of float
        Decay rates of the first moment, and of the second moment and the covariances.
    epsilon : float
        Added to the square root of the second moment.
    """

    def __init__(
        self,
        parameters: Sequence[Tensor],
        initial_gradients: Sequence[Tensor],
        betas: tuple[float, float],
        epsilon: float,
    ) -> None:
        self.parameters = parameters
        self.betas = betas
        self.epsilon = epsilon
        self.step_count = parameters[0].new_zeros(())
        self._states = [
            _ParameterState(
                first_moment=torch.zeros_like(parameter),
                second_moment=torch.zeros_like(parameter),
                left=_initialize_preconditioner(gradient, betas[1]),
                right=_initialize_preconditioner(gradient.mT, betas[1]),
            )
            for parameter, gradient in zip(parameters, initial_gradients, strict=True)
        ]

    @torch.no_grad()
    def update_parameters(self, gradients: Sequence[Tensor], learning_rate: Tensor) -> None:
        """Take one Adam step in the eigenbases, and update the covariances.

        Parameters
        ----------
        gradients : sequence of Tensor
            One per parameter.
        learning_rate : scalar Tensor
        """
        beta1, beta2 = self.betas
        self.step_count += 1
        first_correction = 1 - beta1**self.step_count
        second_correction = 1 - beta2**self.step_count
        step_size = learning_rate * second_correction.sqrt() / first_correction
        for parameter, gradient, state in zip(
            self.parameters, gradients, self._states, strict=True
        ):
            left, right = state.left.eigenbasis, state.right.eigenbasis
            state.first_moment.lerp_(gradient, 1 - beta1)
            state.second_moment.lerp_((left.mT @ gradient @ right).square(), 1 - beta2)
            rotated_moment = left.mT @ state.first_moment @ right
            rotated_step = rotated_moment / (state.second_moment.sqrt() + self.epsilon)
            parameter.sub_(step_size * (left @ rotated_step @ right.mT))
            state.left.covariance.lerp_(gradient @ gradient.mT, 1 - beta2)
            state.right.covariance.lerp_(gradient.mT @ gradient, 1 - beta2)

    @torch.no_grad()
    def update_eigenbases(self) -> None:
        """Take one step of orthogonal iteration on each eigenbasis."""
        updates_by_size = defaultdict(list)
        for state in self._states:
            for preconditioner, second_moment in (
                (state.left, state.second_moment.mT),
                (state.right, state.second_moment),
            ):
                product = _iterate_eigenbasis(preconditioner, second_moment)
                updates_by_size[product.shape[-1]].append((preconditioner.eigenbasis, product))
        # On a GPU, the time of a factorization hardly depends on the number of matrices.
        for size, updates in updates_by_size.items():
            products = [product.reshape(-1, size, size) for _, product in updates]
            factors = _orthonormalize_columns(torch.cat(products)).split(list(map(len, products)))
            for (eigenbasis, _), factor in zip(updates, factors, strict=True):
                eigenbasis.copy_(factor.reshape_as(eigenbasis))


def _initialize_preconditioner(gradient: Tensor, beta2: float) -> _Preconditioner:
    covariance = (1 - beta2) * gradient @ gradient.mT
    _, eigenvectors = torch.linalg.eigh(covariance.double().cpu())  # a GPU loops over the batch
    return _Preconditioner(covariance, eigenvectors.flip(-1).to(covariance))


def _iterate_eigenbasis(preconditioner: _Preconditioner, second_moment: Tensor) -> Tensor:
    """Return covariance × eigenbasis with sorted columns, and sort `second_moment` in place."""
    eigenbasis = preconditioner.eigenbasis
    product = preconditioner.covariance @ eigenbasis
    rayleigh_quotients = (eigenbasis * product).sum(-2, keepdim=True)
    order = rayleigh_quotients.argsort(dim=-1, descending=True)
    second_moment.copy_(second_moment.gather(-1, order.expand_as(second_moment)))
    return product.gather(-1, order.expand_as(eigenbasis))


def _orthonormalize_columns(matrices: Tensor) -> Tensor:
    """Return the factor Q of the QR decomposition, up to the signs of its columns.

    torch.linalg.qr loops over the batch on a GPU. With the Householder vectors V, Q = I − VT⁻¹Vᵀ,
    where T is the upper triangle of VᵀV with its diagonal halved.
    """
    scale = matrices.abs().amax((-2, -1), keepdim=True).clamp(min=1e-30)
    identity = torch.eye(matrices.shape[-1], device=matrices.device, dtype=matrices.dtype)
    reflectors = torch.geqrf(matrices / scale)[0].tril(-1) + identity
    gram = (reflectors.mT @ reflectors) * (1 - identity / 2)
    return identity - reflectors @ torch.linalg.solve_triangular(gram, reflectors.mT, upper=True)
