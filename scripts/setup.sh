# Sourced by the other scripts: make .venv hold the project with the given extras.
set -eu
cd "$(dirname "${BASH_SOURCE[0]}")/.."

set_up() {
    local stamp=".venv/installed-${1:-plain}"
    [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing into .venv ..." >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check -e ".${1:+[$1]}"
        cp pyproject.toml "$stamp"
    fi
    PATH="$PWD/.venv/bin:$PATH"
}
