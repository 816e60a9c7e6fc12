"""The base class of dataclasses that hold one tensor row per patch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class TensorBatch:
    """A dataclass whose tensors have the patch as their first axis. Indexing applies to each."""

    def __getitem__(self, index: Tensor | slice | tuple[slice, Tensor | slice]) -> Self:
        return self._map_tensors(lambda tensor: tensor[index])

    def to_cpu(self) -> Self:
        """Return a copy whose tensors are on the CPU."""
        return self._map_tensors(Tensor.cpu)

    @classmethod
    def interleave_bins(cls, blocks: Sequence[Self]) -> Self:
        """Merge blocks of bins into frequency order.

        Parameters
        ----------
        blocks : sequence of TensorBatch
            Block i holds the bins ``i::len(blocks)``, on the second axis of every field.

        Returns
        -------
        TensorBatch
        """
        merged_fields = {}
        for name in vars(blocks[0]):
            tensors = [getattr(block, name) for block in blocks]
            patch_count, _, *entry_shape = tensors[0].shape
            bin_count = sum(tensor.shape[1] for tensor in tensors)
            merged = tensors[0].new_empty(patch_count, bin_count, *entry_shape)
            for offset, tensor in enumerate(tensors):
                merged[:, offset :: len(blocks)] = tensor
            merged_fields[name] = merged
        return cls(**merged_fields)

    def _map_tensors(self, transform: Callable[[Tensor], Tensor]) -> Self:
        tensors = {name: value for name, value in vars(self).items() if torch.is_tensor(value)}
        return replace(self, **{name: transform(tensor) for name, tensor in tensors.items()})
