#!/bin/sh
# Creates .venv with pip in it. Usage: make-venv.sh PYTHON
set -eu
python=$1
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
    echo "Maestro needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.12" >&2
    exit 2
}
if "$python" -c 'import ensurepip' 2>/dev/null; then
    "$python" -m venv .venv
elif "$python" -m pip --version >/dev/null 2>&1; then # Debian and Ubuntu ship ensurepip apart from Python
    "$python" -m venv --without-pip .venv
    "$python" -m pip --python .venv/bin/python install --quiet pip
else
    echo "This Python has no pip. On Debian or Ubuntu: sudo apt install python3-venv" >&2
    exit 2
fi
