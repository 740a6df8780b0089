#!/usr/bin/env bash
# Installs a wheel, an sdist or a git URL into an empty environment outside the checkout, and
# decides there with NumPy alone. A wheel's extras for export are then installed and used.
set -euo pipefail
scratch=$(mktemp -d) wheel=$(realpath -m "$1")
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/env"
"$scratch/env/bin/python" -m pip install --quiet --no-compile "$1"
cp "$(dirname "$0")/smoke.py" "$scratch"
cd "$scratch"
env/bin/python -I smoke.py
if [[ $1 == *.whl ]]; then
    env/bin/python -m pip install --quiet --no-compile "${wheel}[sql,onnx]"
    env/bin/python -I -c 'import leastcost as lc, leastcost.export as export
policy = lc.Policy(lc.CostMatrix.binary(fp=1, fn=5))
assert "CASE" in export.to_sql(policy, "p", dialect="spark") and export.to_onnx(policy).graph.node'
fi
