"""The built-in networks at a GPU's full speed."""

import torch

from trickgym_training.networks.network import Network


def accelerated(network: Network) -> Network:
    """Its `forward` is compiled, for any number of rows, and multiplies in bfloat16.

    Weights, outputs and losses stay float32. A user's module is left as it is, since only she knows what is safe in it.
    """
    if network.is_built_in:
        in_bfloat16 = torch.autocast(network.device.type, torch.bfloat16)(network.forward)
        network.forward = torch.compile(in_bfloat16, dynamic=True)  # type: ignore[method-assign]
    return network
