"""The parts of compare_torch.py. Only worker.py and what it loads need PyTorch."""
