# shellcheck shell=sh disable=SC2154,SC2086
# Keeps a virtual environment in the checkout, with the versions of constraints.txt.
#
# Its stamp is empty while it is being changed. Then it names the checkout, the pins, and the
# purposes that it serves: `run`, and perhaps `test`.

SOURCES="hoplab topo controller emu sim"

venv=$checkout/.venv
if [ ! -e "$venv/hoplab-stamp" ] && [ -e "$venv/pyvenv.cfg" ]; then
    venv=$checkout/.cache/venv # the usual place holds the user's own environment
fi
stamp=$venv/hoplab-stamp
pins=$(cat "$checkout/constraints.txt" "$checkout/pyproject.toml" | cksum)

# When root works for another user, what it makes here goes to that user, and its caches stay in
# its own home, since nothing runs after hoplab to hand them over.
owner=
if is_root; then
    owner=${SUDO_UID:-0}:${SUDO_GID:-0}
    [ "${owner%:*}" != 0 ] || owner=$(stat -c %u:%g "$checkout")
    [ "${owner%:*}" != 0 ] || owner=
fi
if [ -n "$owner" ]; then
    XDG_CACHE_HOME=~root/.cache
    export XDG_CACHE_HOME PYTHONDONTWRITEBYTECODE=1
    export NUMBA_CACHE_DIR="${NUMBA_CACHE_DIR:-$XDG_CACHE_HOME/hoplab}"
fi

give_back() {
    [ -n "$owner" ] || return 0
    # It fails on a file system without owners, where it is not needed.
    find "$checkout" -mindepth 1 -name .git -prune -o \
        \( -name .venv -o -name '.*cache' -o -name .hypothesis -o -name __pycache__ \
        -o -name '*.egg-info' \) -prune -exec chown -hR --from=0 "$owner" {} + 2>/dev/null || true
}

# stamped TEXT: whether the environment works, and its stamp holds the text.
stamped() {
    [ -x "$venv/bin/python" ] && [ -r "$stamp" ] && IFS= read -r line <"$stamp" || return 1
    case $line in *"$1"*) ;; *) return 1 ;; esac
}

# environment_ready PURPOSE
environment_ready() {
    stamped "<$checkout> <$pins>" && stamped "<$1>"
}

# prepare_environment PURPOSE
prepare_environment() {
    if ! environment_ready "$1"; then
        [ -d "$checkout/hoplab/topo" ] ||
            die "this copy has lost its symbolic links: use a git clone on a Linux file system"
        [ -w "$checkout" ] ||
            die "cannot write to $checkout: run this once with sudo, or use a clone of your own"
        stamped "<$checkout>" || choose_python
        (
            take_turn scripts
            on_exit give_back
            environment_ready "$1" || install_environment "$1"
        )
    fi
    compile_sources
}

install_environment() {
    purposes="<run>" project=.
    if [ "$1" = test ] || stamped "<test>"; then
        purposes="<run> <test>" project=".[test]"
    fi
    say "installing the Python libraries in $venv; this takes a minute or two"
    cd "$checkout" || exit
    stamped "<$checkout>" || create_environment
    : >"$stamp" || die "cannot change $venv: run this once with sudo"
    quietly "$venv/bin/python" -I -m pip install --no-input --no-user --no-compile \
        -c constraints.txt -e "$project" ||
        die "pip failed: fix what it reports above, and run this again"
    # pip would use one core, and compile the libraries' own tests too.
    compile -j 0 -x 'site-packages/.*/tests?/' "$venv/lib"
    printf '%s\n' "<$checkout> <$pins> $purposes" >"$stamp"
}

create_environment() {
    [ -n "${python:-}" ] || python=$(find_python)
    # The stamp stays, so that a half-emptied folder is still known as ours.
    {
        mkdir -p "$venv" && true >"$stamp" &&
            find "$venv" -mindepth 1 -maxdepth 1 ! -name hoplab-stamp -exec rm -rf {} +
    } 2>/dev/null || die "cannot empty $venv: run this once with sudo"
    if has_pip; then
        quietly "$python" -I -m venv "$venv"
    else
        quietly "$python" -I -m venv --without-pip "$venv" && quietly borrow_pip
    fi || die "$python cannot make a virtual environment:" \
        "sudo apt-get install ${python##*/}-venv"
}

has_pip() {
    "$python" -I -c 'import ensurepip' 2>/dev/null
}

# Debian's Python comes without pip. Any user may download its package, with lists of their own.
borrow_pip() (
    mkdir -p "$venv/apt/lists/partial" && cd "$venv/apt" || exit
    set -- -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD"
    apt-get "$@" update
    apt-get "$@" download python3-pip-whl && dpkg-deb -x ./*.deb . || exit
    set -- usr/share/python-wheels/pip-*.whl
    "$venv/bin/python" -I "$1/pip" install --no-index --no-user "$1" && rm -rf "$venv/apt"
)

# Sets $python. Root also installs the system's own, and what pip needs.
choose_python() {
    if [ -n "${HOPLAB_PYTHON:-}" ]; then
        python=$(usable "$HOPLAB_PYTHON") ||
            die "HOPLAB_PYTHON is $HOPLAB_PYTHON, which is no Python 3.11 to 3.14"
    elif ! python=$(find_python); then
        if is_root; then
            install_missing "/usr/bin/python3:python3" || true
        fi
        python=$(find_python) || die "$(python_advice)"
    fi
    if is_root && ! has_pip; then
        install_missing "/etc/ssl/certs/ca-certificates.crt:ca-certificates
            /usr/lib/${python##*/}/ensurepip/__main__.py:${python##*/}-venv" || true
    fi
}

python_advice() {
    if ! command -v apt-get >/dev/null; then
        echo "found no Python 3.11 to 3.14: install one, or name one in HOPLAB_PYTHON"
    elif [ -e /usr/bin/python3 ]; then
        echo "found no Python 3.11 to 3.14. On Ubuntu 22.04: sudo add-apt-repository" \
            "ppa:deadsnakes/ppa && sudo apt-get install python3.12-venv." \
            "Or name one: sudo HOPLAB_PYTHON=/path/to/python3 $0 ..."
    else
        echo "Python is missing: run this once with sudo, or sudo apt-get install python3-venv"
    fi
}

# The system's Python comes first, as every user can run it. sudo resets PATH, so the places
# where pyenv, uv and conda install for the calling user are searched too.
find_python() {
    home=$(getent passwd "${SUDO_USER:-$user_id}" 2>/dev/null | cut -d: -f6)
    home=${home:-${HOME:-}} # macOS has no getent
    for candidate in /usr/bin/python3 /usr/bin/python3.1[1-4] \
        python3 python3.14 python3.13 python3.12 python3.11 "$home"/.local/bin/python3.1[1-4] \
        "$home"/.pyenv/versions/3.1[1-4]*/bin/python3 \
        "$home"/.local/share/uv/python/cpython-3.1[1-4]*/bin/python3 \
        "$home"/*conda3/bin/python3 "$home"/miniforge3/bin/python3; do
        usable "$candidate" && return
    done
    return 1
}

# Prints the real file, such as python3.11, so that the environment notices when it is removed.
usable() {
    "$1" -I -c 'import os, sys, ssl, venv
assert (3, 11) <= sys.version_info[:2] <= (3, 14)
print(os.path.realpath(sys.executable))' 2>/dev/null </dev/null
}

# Python would compile at every start where it may not write byte code.
compile_sources() (
    cd "$checkout" && [ -w "$venv" ] || exit 0
    if [ -e "$venv/compiled" ]; then
        [ -n "$(find $SOURCES -name '*.py' -newer "$venv/compiled" -print -quit)" ] || exit 0
    fi
    on_exit give_back
    touch "$venv/compiling"
    compile $SOURCES
    mv -f "$venv/compiling" "$venv/compiled" 2>/dev/null || true # another run may have been first
)

# An error in a source is left for Python to report when it imports that.
compile() {
    "$venv/bin/python" -I -m compileall -qq "$@" 2>/dev/null || true
}
