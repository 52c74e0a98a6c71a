# Each target sets up .venv by itself, from uv.lock. It needs only Python 3.11 to 3.13 and make.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
# After `make gpu`, onnxruntime stays out: it would overwrite onnxruntime-gpu's files.
WITH_GPU := --group gpu --no-install-package onnxruntime
SYNC = $(UV) sync --quiet --frozen --inexact $(if $(wildcard .venv/lib/*/site-packages/onnxruntime_gpu-*),$(WITH_GPU))
# Without cached bytecode, every process spends twenty seconds on importing torch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup gpu gpu-check graphs oracles contrib programs sophgo demo test quick lint benchmark

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

setup: $(UV)
	$(SYNC)

# ONNX models on an NVIDIA GPU, with CUDA 13.
gpu: setup
	$(UV) pip uninstall --quiet --python $(BIN)/python onnxruntime onnxruntime-gpu
	$(UV) sync --quiet --frozen --inexact $(WITH_GPU)

# Tests and times the CUDA paths, in under ten minutes. Its ONNX check needs `make gpu` first.
gpu-check: setup
	$(BIN)/python tools/gpu_check.py

# The ONNX graphs that the edge install runs. Needed after a change to a shipped checkpoint or its network.
graphs: setup
	$(BIN)/python -m zoo.export.weightless

# What the tests and benchmarks compare with. mamba-ssm is built without its kernel, for its reference scan.
oracles: $(UV)
	$(SYNC) --extra cluster --extra pykan --extra detr --extra gesture --extra sam2 --extra tune --extra ultralytics \
		--extra px4 --extra terrain --group halmstad --group peers
	MAMBA_SKIP_CUDA_BUILD=TRUE MAMBA_FORCE_BUILD=TRUE \
		$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation mamba-ssm==2.3.2.post1

# OpenCV's own CSRT, the peer of the following benchmark. Every OpenCV wheel owns `cv2`, so this one lies apart.
contrib: setup
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --target .contrib 'opencv-contrib-python-headless<5'

# What the live tests start: conda-forge's RTSP server, and Debian's browsers. Those on PATH are used as they are.
programs:
	command -v mediamtx || test -x .programs/bin/mediamtx || micromamba create -qy -p ./.programs -c conda-forge mediamtx
	command -v chromium || { apt-get update -qq && apt-get install -qqy --no-install-recommends chromium; }
	command -v firefox-esr || { apt-get update -qq && apt-get install -qqy --no-install-recommends firefox-esr; }

# Sophgo's compiler and simulator, for the bmodel tests.
export AEROZOO_SOPHGO ?= $(CURDIR)/.sophgo
sophgo: setup
	$(BIN)/aerozoo setup-sophgo

demo: setup
	$(BIN)/aerozoo demo --overwrite

test: oracles
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

quick: setup
	$(BIN)/pytest -m "not slow"

lint: oracles
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: oracles contrib
	$(BIN)/python tools/benchmark.py
