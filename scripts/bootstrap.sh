# Sourced by the other scripts. `bootstrap EXTRA` makes .venv in the checkout, installs radiofix
# with that extra unless it is already there, and puts its commands first on the PATH.
# PYTHON names the interpreter to use.

find_python() {
    # TensorFlow and LiteRT trail the newest Python. The older ones are those of Raspberry Pi OS.
    newest=$(cat "$root/.python-version")
    for candidate in ${PYTHON:-python$newest python3.13 python3.12 python3.11 python3}; do
        if "$candidate" -c "import sys; sys.exit(not 11 <= sys.version_info.minor <= ${newest#3.})" 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "radiofix needs Python 3.11 to $newest: install it, or set PYTHON to its path." >&2
    return 1
}

bootstrap() {
    venv="$root/.venv"
    stamp="$venv/installed-$1"
    wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || [ ! -x "$venv/bin/python" ]; then
        echo "Installing radiofix[$1] into $venv. The first time, this takes a few minutes." >&2
        if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
            python=$(find_python)
            "$python" -m venv --clear "$venv" || {
                echo "Python cannot make a virtual environment. On Debian: apt install python3-venv" >&2
                return 1
            }
        fi
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
            --constraint "$root/constraints.txt" --editable "$root[$1]" >&2
        echo "$wanted" >"$stamp"
    fi
    PATH="$venv/bin:$PATH"
    export PATH
    unset PYTHONDONTWRITEBYTECODE # or each process would compile the libraries again
}
