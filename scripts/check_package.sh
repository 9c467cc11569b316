#!/usr/bin/env bash
# Install plotrec into a new environment, and run the demo outside the checkout:
#   scripts/check_package.sh wheel|sdist|git [PYTHON]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[[ ${1-} =~ ^(wheel|sdist|git)$ ]] || { echo "usage: scripts/check_package.sh wheel|sdist|git [PYTHON]" >&2 && exit 2; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${2:-python3}" -m venv env
if [[ $1 == git ]]; then
  env/bin/pip install --quiet "git+file://$root"
else
  env/bin/pip install --quiet build
  env/bin/python -m build "--$1" --outdir dist "$root" >/dev/null
  env/bin/pip install --quiet dist/*
fi
env/bin/plotrec demo
