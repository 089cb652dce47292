"""Stereo Any Video (Jing, Luo, Mao and Mikolajczyk, ICCV 2025, arXiv 2503.05549).

Start at `network.py`. Inside this package a clip is B x T x H x W x C: with channels last,
convolutions, linear layers and attention hand tensors on without transposing them.
"""
