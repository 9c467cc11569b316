#!/usr/bin/env bash
# Install gensim with this Python, which needs a C++ compiler:
#   scripts/build_gensim.sh .venv/bin/python
# gensim 4.4.0 has no wheel beyond Python 3.13, and the C files in its source come from a Cython too old for later ones.
set -euo pipefail
python=${1:?usage: scripts/build_gensim.sh PYTHON}
"$python" -m pip install --quiet --only-binary gensim 'gensim>=4.4' 2>/dev/null && exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "Compiling gensim: once, in about two minutes"
"$python" -m pip download --quiet --no-deps --no-binary gensim --dest "$scratch" gensim==4.4.0
tar -xzf "$scratch"/gensim-*.tar.gz -C "$scratch" --strip-components 1
# Without them, the build makes them anew.
find "$scratch/gensim" -name '*.pyx' | while read -r source; do rm -f "${source%.pyx}".{c,cpp}; done
# The source of its edit-distance index is missing, so that part is left out. plotrec does not use it.
sed -i.old '/fastss/d' "$scratch/setup.py"
sed -i.old '/import LevenshteinSimilarityIndex/d' "$scratch/gensim/similarities/__init__.py"
"$python" -m pip install --quiet "$scratch"
