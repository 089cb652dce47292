"""Synthetic scenes, the loss, the training loop and ONNX export."""
