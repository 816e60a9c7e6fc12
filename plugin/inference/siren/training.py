"""The paper's training protocol: gradient-norm loss weights, SOAP, warm-up and cosine annealing."""

from collections.abc import Callable, Sequence
from math import cos, pi

import torch
from torch import Tensor

from zetafield.inference.siren.network import compute_pressure_jets, initialize_weights
from zetafield.inference.siren.problem import LENGTH_UNIT, Problem
from zetafield.inference.siren.settings import Siren
from zetafield.inference.siren.soap import Soap
from zetafield.neural.training import ProgressCallback, capture_cuda_graph, compile_for_device

JetFunction = Callable[[list[Tensor], Tensor], Tensor]  # the signature of `compute_pressure_jets`

LOSS_WEIGHT_INTERVAL = 100  # epochs
EIGENBASIS_INTERVAL = 2  # epochs
# The variance losses start at 0, because ζ is meaningless until the field fits the data.
INITIAL_LOSS_WEIGHTS = (1, 1, 0, 0)  # in the order of `Problem.compute_losses`
LOSS_WEIGHT_DECAYS = (0.9, 0.9, 0.999, 0.999)  # α of Eq. 11, in the same order
SMOOTHNESS_UPDATE_SCALE = 10_000  # over epochs², the update rate of the smoothness weights
SOAP_BETAS = (0.9, 0.9)
SOAP_EPSILON = 1e-12
WARM_UP_FRACTION = 0.05  # of the epochs
MAX_GRADIENT_NORM = 1.0  # per network
# Second differences shrink with the bin spacing, so their weight is inversely proportional to it.
REFERENCE_BIN_SPACING = 1.3  # rad/m, about 70 Hz
MAX_SPACING_FACTOR = 5.0


class Trainer:
    """The training state of K networks. It is updated in place, as a CUDA graph requires.

    Parameters
    ----------
    problem : Problem
    settings : Siren
    epoch_count : int
    compute_jets : callable
        Evaluates the networks.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Siren,
        epoch_count: int,
        compute_jets: JetFunction = compute_pressure_jets,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.epoch_count = epoch_count
        self.compute_jets = compute_jets
        self.device = problem.pressure.device
        network_count = len(problem.pressure)
        weights = initialize_weights(settings, network_count, self.device)
        self.parameters = [tensor.requires_grad_() for tensor in weights]

        # At low k the field varies little over the array, and an unscaled network fits the noise.
        self.output_scale = problem.wavenumbers.clamp(max=1).sqrt()[..., None]
        wavevector_scale = self.output_scale.expand(-1, -1, 3, -1)
        self.input_scale = torch.cat([wavevector_scale, torch.ones_like(self.output_scale)], 2)
        self.output_offset = torch.zeros_like(self.parameters[-1])
        self.output_offset[:, 0, -1] = problem.pressure.mean(1)

        loss_weights = problem.pressure.new_tensor(INITIAL_LOSS_WEIGHTS)
        self.loss_weights = loss_weights[:, None].repeat(1, network_count)
        self.loss_weight_rates = 1 - loss_weights.new_tensor(LOSS_WEIGHT_DECAYS)[:, None]
        wavenumbers = problem.wavenumbers.view(problem.patch_count, -1) / LENGTH_UNIT
        bin_spacing = (wavenumbers[:, 2:] - wavenumbers[:, :-2]) / 2
        self.spacing_factors = (REFERENCE_BIN_SPACING / bin_spacing).clamp(max=MAX_SPACING_FACTOR)
        self.smoothness_weights = torch.zeros_like(bin_spacing)

        self.learning_rate = problem.pressure.new_zeros(())
        self._compiled_loss = compile_for_device(self._compute_total_loss, self.device)
        gradients = self._compute_clipped_gradients()
        self.optimizer = Soap(self.parameters, gradients, SOAP_BETAS, SOAP_EPSILON)
        self._compiled_update = compile_for_device(self.optimizer.update_parameters, self.device)

    def train_networks(self, progress: ProgressCallback) -> list[Tensor]:
        """Run all epochs.

        Parameters
        ----------
        progress : callable
            Receives the work of each epoch, in patches.

        Returns
        -------
        list of Tensor
            The trained weights, for `compute_pressure_jets`.
        """
        take_step = capture_cuda_graph(self.take_step, self.device)
        for epoch in range(1, self.epoch_count + 1):
            self.learning_rate.fill_(self._compute_learning_rate(epoch))
            take_step()
            if epoch % EIGENBASIS_INTERVAL == 0:
                self.optimizer.update_eigenbases()
            if epoch % LOSS_WEIGHT_INTERVAL == 0:
                self._update_loss_weights()
            progress(self.problem.patch_count / self.epoch_count)
        return [tensor.detach() for tensor in self._compute_weights()]

    def take_step(self) -> None:
        """Compute the gradients, and take one optimizer step."""
        self._compiled_update(self._compute_clipped_gradients(), self.learning_rate)

    def _compute_learning_rate(self, epoch: int) -> float:
        warm_up_factor = min(1, epoch / (WARM_UP_FRACTION * self.epoch_count))
        annealing_factor = (1 + cos(pi * epoch / self.epoch_count)) / 2
        return self.settings.rate * warm_up_factor * annealing_factor

    def _update_loss_weights(self) -> None:
        """Move each loss weight towards its target (Eq. 9 to 11).

        The target is the sum of the data and Helmholtz gradient norms, over that of the loss.
        """
        network_losses, smoothness_losses = self._compute_losses()
        loss_norms = []
        for loss in (*network_losses, smoothness_losses):
            gradients = torch.autograd.grad(loss.sum(), self.parameters, retain_graph=True)
            loss_norms.append(_compute_gradient_norms(gradients))
        norms = _zero_nonfinite(torch.stack(loss_norms))  # (5, K)
        targets = (norms[0] + norms[1]) / norms

        network_targets = torch.where(norms[:-1] > 0, targets[:-1], self.loss_weights)
        self.loss_weights.lerp_(network_targets, self.loss_weight_rates)
        if self.settings.smooth:
            self._update_smoothness_weights(torch.where(norms[-1] > 0, targets[-1], torch.inf))

    def _update_smoothness_weights(self, network_targets: Tensor) -> None:
        """Give a second difference the minimum target of its three bins, so it dominates none."""
        targets = network_targets.view(self.problem.patch_count, -1)
        min_targets = targets[:, 2:].minimum(targets[:, 1:-1]).minimum(targets[:, :-2])
        update_rate = SMOOTHNESS_UPDATE_SCALE / self.epoch_count**2
        self.smoothness_weights.lerp_(
            self.spacing_factors * _zero_nonfinite(min_targets), update_rate
        )

    def _compute_weights(self) -> list[Tensor]:
        """Map the optimized parameters to the networks' weights."""
        input_parameters, hidden_weights, output_parameters = self.parameters
        input_weights = self.input_scale * input_parameters
        output_weights = self.output_offset + self.output_scale * output_parameters
        return [input_weights, hidden_weights, output_weights]

    def _compute_losses(self) -> tuple[Tensor, Tensor]:
        pressure_jets = self.compute_jets(self._compute_weights(), self.problem.points)
        return self.problem.compute_losses(pressure_jets)

    def _compute_total_loss(self) -> Tensor:
        network_losses, smoothness_losses = self._compute_losses()
        network_total = (self.loss_weights * network_losses).sum()
        return network_total + (self.smoothness_weights * smoothness_losses).sum()

    def _compute_clipped_gradients(self) -> list[Tensor]:
        gradients = torch.autograd.grad(self._compiled_loss(), self.parameters)
        clip_factors = (MAX_GRADIENT_NORM / _compute_gradient_norms(gradients)).clamp(max=1)
        clip_factors = clip_factors[:, None, None, None]
        return [_zero_nonfinite(clip_factors * gradient) for gradient in gradients]


def _compute_gradient_norms(gradients: Sequence[Tensor]) -> Tensor:
    """Return the (K,) Euclidean norm over all parameters of each network."""
    return torch.stack([gradient.flatten(1).norm(dim=1) for gradient in gradients]).norm(dim=0)


def _zero_nonfinite(values: Tensor) -> Tensor:
    return values.nan_to_num(nan=0, posinf=0, neginf=0)
