"""A device that computes on the CPU, and raises wherever CUDA would reject a tensor's location.

The engines branch on their data, so torch's `meta` and fake tensors, which have none, cannot run
them. Here the device type `meta` only labels ordinary tensors.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.weak import WeakIdKeyDictionary

SIMULATED_GPU = torch.device("meta")
CPU = torch.device("cpu")


class DeviceError(AssertionError):
    """An operation that would fail on a GPU."""


class SimulatedGpu(TorchFunctionMode):
    """Tracks which tensors of the calling thread are on `SIMULATED_GPU`."""

    def __init__(self):
        super().__init__()
        self.gpu_tensors = WeakIdKeyDictionary()
        self.operation_count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]
        is_on_gpu = any(tensor in self.gpu_tensors for tensor in tensors)
        if name == "__get__" and function.__self__ is torch.Tensor.device and is_on_gpu:
            return SIMULATED_GPU
        if name in ("numpy", "__array__") and is_on_gpu and not kwargs.get("force"):
            raise DeviceError(f"{name} of a GPU tensor")
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        if devices or name == "cpu":
            is_on_gpu = SIMULATED_GPU in devices
        elif name == "to":
            is_on_gpu = tensors[-1] in self.gpu_tensors
        elif is_on_gpu:
            self._validate_operands(name, tensors)
        args, kwargs = tree_map(
            lambda leaf: CPU if isinstance(leaf, torch.device) else leaf, (args, kwargs)
        )
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and (result in self.gpu_tensors) != is_on_gpu:
            result = result.clone()
        if is_on_gpu:
            self.operation_count += 1
            outputs = result if isinstance(result, tuple | list) else [result]
            self.gpu_tensors.update({item: True for item in outputs if torch.is_tensor(item)})
        return result

    def _validate_operands(self, name, tensors):
        """CUDA accepts scalars, indices and the source of a copy from the CPU."""
        if tensors[0] in self.gpu_tensors and name in ("__getitem__", "copy_"):
            return
        if tensors[0] in self.gpu_tensors and name == "__setitem__":
            tensors = [tensor for tensor in tensors if tensor.dtype not in (torch.long, torch.bool)]
        if any(tensor not in self.gpu_tensors and tensor.ndim for tensor in tensors):
            raise DeviceError(f"{name} mixes CPU and GPU tensors")
