"""The CUDA back end beside PyTorch, and beside a copy on the device."""
