#!/usr/bin/env bash
# Run every test and benchmark that needs an NVIDIA GPU: scripts/check_gpu.sh PEER.onnx
set -uo pipefail
peer=$(realpath "${1:?name the ONNX file of the peer}")
cd "$(dirname "$0")/.."

status=0
python -m steadybrush doctor || status=1
STEADYBRUSH_REQUIRE_GPU=1 python -m pytest -n0 -m gpu || status=1
python benchmarks/gpu.py "$peer" || status=1
exit $status
