"""Trains and exports the two models. The only package that imports PyTorch."""
