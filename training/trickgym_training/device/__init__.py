"""Games on a torch device: the engine's row kernels, run on tensors by a CPU loop or by CUDA threads."""
