#!/usr/bin/env bash
# Runs leastcost where an x86-64 Linux machine cannot by itself: without AVX, on aarch64, and on
# free-threaded Python. Run it through `make test-platforms`.
set -euo pipefail
cd "$(dirname "$0")/.."
for tool in qemu-x86_64 qemu-aarch64 aarch64-linux-gnu-gcc micromamba; do
    command -v "$tool" >/dev/null || {
        echo "$tool is missing: install micromamba, and Debian's qemu-user and gcc-aarch64-linux-gnu" >&2
        exit 1
    }
done
tools=${TOOLS:-$PWD/target/tools}
conda_env() { [ -d "$tools/$1" ] || micromamba create --yes --quiet --prefix "$tools/$1" -c conda-forge "${@:2}"; }
conda_env rust-arm rust=1.94 rust-std-aarch64-unknown-linux-gnu=1.94 actionlint
conda_env py-ft python-freethreading pip

echo "== The workflows"
"$tools/rust-arm/bin/actionlint" .github/workflows/*.yml

echo "== The wheel on a CPU without AVX"
.venv/bin/python -m pip install --quiet --no-deps --upgrade --target target/wheel dist/*.whl
PYTHONPATH=target/wheel qemu-x86_64 -cpu Nehalem .venv/bin/python scripts/smoke.py | tee target/no-avx.log
grep -q "simd: scalar" target/no-avx.log

echo "== The core's tests on aarch64"
PATH="$tools/rust-arm/bin:$PATH" \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
    cargo test --locked --release -p leastcost --tests --target aarch64-unknown-linux-gnu --target-dir target/arm

echo "== Free-threaded Python"
unset PYO3_PYTHON
rm -rf target/free-threaded
.venv/bin/maturin build --release --interpreter "$tools/py-ft/bin/python" --out target/free-threaded
PYTHON="$tools/py-ft/bin/python" scripts/check-install.sh target/free-threaded/*.whl | tee target/gil.log
grep -q "the GIL is off" target/gil.log
