"""How `make` chooses a Python, on a machine made of shell scripts that stand in for interpreters."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()

# It answers the finder's question, makes a virtual environment that links to itself, and logs any other call.
STUB = """#!/bin/sh
case "$1 $2" in
    -c*) [ "$3" = {version} ] && echo "{path}" ;;
    "-m venv") rm -rf .venv; mkdir -p .venv/bin; : >.venv/pyvenv.cfg; ln -s "{path}" .venv/bin/python ;;
    *) echo "$2 by {path}" >>calls ;;
esac
"""


class Machine:
    """A home folder, a PATH with no Python on it, and a clone."""

    def __init__(self, root):
        self.root, self.clone = root, root / "clone"
        for folder in ("clone/scripts", "tools"):
            (root / folder).mkdir(parents=True)
        for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt", "scripts/find_python.sh"):
            shutil.copy(ROOT / name, self.clone / name)
        for tool in ("cat", "dirname", "ln", "make", "mkdir", "rm", "sh", "touch"):
            (root / "tools" / tool).symlink_to(shutil.which(tool))

    def install(self, name, version=VERSION):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(STUB.format(version=version, path=path))
        path.chmod(0o755)
        return path

    def make_test(self, *arguments):
        """The finished process, and the calls that the interpreters logged."""
        folders = [self.root / name for name in ("shims", "bin", "tools")]
        environment = {"HOME": str(self.root / "my home"), "PATH": ":".join(map(str, folders))}
        log = self.clone / "calls"
        log.write_text("")
        done = subprocess.run(["make", "test", *arguments], cwd=self.clone, env=environment, capture_output=True)
        return done, log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def installed_and_tested_by(python):
    return [f"pip by {python}", f"autosub.compiling by {python}", f"pytest by {python}"]


@pytest.mark.parametrize(
    "place",
    [
        f"bin/python{VERSION}",
        "bin/python3",
        "bin/python",
        f"my home/.local/share/uv/python/cpython-{VERSION}.2-linux-x86_64-gnu/bin/python{VERSION}",
        f"my home/.pyenv/versions/{VERSION}.2/bin/python{VERSION}",
    ],
)
def test_it_is_found_behind_another_default_and_a_shim_that_fails(machine, place):
    machine.install("shims/python3", "3.99")
    machine.install(f"shims/python{VERSION}").write_text("#!/bin/sh\necho 'command not found' >&2; exit 127")
    python = machine.install(place)
    done, calls = machine.make_test()
    assert (done.returncode, done.stderr, calls) == (0, b"", installed_and_tested_by(python))
    assert machine.make_test()[1] == [f"pytest by {python}"]


def test_with_none_one_line_says_how_to_get_it(machine):
    machine.install("bin/python3", "3.99")
    done, calls = machine.make_test()
    [line] = (done.stdout + done.stderr).decode().splitlines()
    assert done.returncode and f"uv python install {VERSION}" in line and not calls


def test_a_named_python_wins_even_over_an_existing_environment(machine):
    machine.install("bin/python3")
    machine.make_test()
    chosen = machine.install("opt/python")
    assert machine.make_test(f"PYTHON={chosen}")[1] == installed_and_tested_by(chosen)
    assert machine.make_test(f"PYTHON={chosen}")[1] == machine.make_test()[1] == [f"pytest by {chosen}"]


def test_a_named_python_of_another_version_is_refused_and_the_environment_kept(machine):
    python = machine.install("bin/python3")
    machine.make_test()
    done, calls = machine.make_test(f"PYTHON={machine.install('opt/python', '3.99')}")
    [line] = (done.stdout + done.stderr).decode().splitlines()
    assert done.returncode and f"is not Python {VERSION}" in line and not calls
    assert machine.make_test()[1] == [f"pytest by {python}"]


@pytest.mark.parametrize("is_gone", [False, True])
def test_an_environment_of_another_python_is_made_anew(machine, is_gone):
    old = machine.install("bin/python3")
    machine.make_test()
    machine.install("bin/python3", "3.11")
    if is_gone:
        old.unlink()
    python = machine.install(f"bin/python{VERSION}")
    assert machine.make_test()[1] == installed_and_tested_by(python)


def test_the_finder_asks_a_real_interpreter(machine):
    command = ["sh", machine.clone / "scripts/find_python.sh", sys.executable]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    assert subprocess.check_output([found, "-c", "import sys; print(sys.prefix)"], text=True).strip() == sys.base_prefix
    (machine.clone / ".python-version").write_text("3.1\n")
    assert subprocess.run(command, capture_output=True).stdout == b""


def test_the_package_and_the_image_name_the_same_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"].startswith(f">={VERSION},<")
    assert f"FROM python:{VERSION}-" in (ROOT / "docker/Dockerfile").read_text()
