#!/bin/sh
# Prints the path of a Python of the version in .python-version, or nothing if there is none.
#
#   find_python.sh            looks on PATH, and then among uv's and pyenv's installs
#   find_python.sh COMMAND    tries only that command
#
# A virtual environment's Python is reported as the one that it was made from.

read -r version <"$(dirname "$0")/../.python-version"

# A name proves nothing: pyenv's shims exist for versions that they cannot run. So each candidate is asked.
# Ray has no free-threaded build, and Debian's Python lacks ensurepip until python3-venv is installed.
probe='
import ensurepip, os, sys, sysconfig
if "%d.%d" % sys.version_info[:2] != sys.argv[1] or sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit(1)
print(os.path.realpath(sys._base_executable))
'

finish_if_suitable() {
    if found=$("$@" -c "$probe" "$version" 2>/dev/null </dev/null); then
        printf '%s\n' "$found"
        exit 0
    fi
}

if [ $# -gt 0 ]; then
    finish_if_suitable "$@"
    exit 1
fi

IFS=:
for name in "python$version" python3 python; do
    for folder in $PATH; do
        finish_if_suitable "$folder/$name"
    done
done

uv_installs=${UV_PYTHON_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/uv/python}
pyenv_installs=${PYENV_ROOT:-$HOME/.pyenv}/versions
for candidate in "$uv_installs"/*/bin/"python$version" "$pyenv_installs"/*/bin/"python$version"; do
    finish_if_suitable "$candidate"
done
exit 1
