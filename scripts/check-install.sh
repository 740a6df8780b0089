#!/usr/bin/env bash
# Installs a wheel, an sdist or a git URL into an empty environment outside the checkout, and
# decides there with NumPy alone.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/env"
"$scratch/env/bin/python" -m pip install --quiet --no-compile "$1"
cp "$(dirname "$0")/smoke.py" "$scratch"
cd "$scratch"
env/bin/python -I smoke.py
