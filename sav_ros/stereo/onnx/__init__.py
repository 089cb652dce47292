"""`model="onnx"`: a user's own stereo network, as an ONNX graph."""
