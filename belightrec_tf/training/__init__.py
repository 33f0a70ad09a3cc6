"""Sampling, the BPR loss, the training loop, checkpoints and devices."""
