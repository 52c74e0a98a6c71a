"""Exporters to ONNX and to Sophgo bmodels, with INT8 calibration and a check against PyTorch."""
