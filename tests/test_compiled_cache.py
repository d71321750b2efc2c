"""The cache of machine code, in new processes that run a copy of the sources."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import neatgym

PACKAGES = "neatgym", "neatgym_envs", "neatgym_plugins"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

# Each part is in a file of its own, which numba's cache would not look at.
PART = "import neatgym\nVALUE = {}\n@neatgym.subkernel\ndef value():\n    return VALUE\n"
ENV = """
from neatgym_envs.compiled import kernel
from neatgym_envs.part import VALUE

@kernel
def constant():
    return VALUE
"""
STRANGER = """
import neatgym, numba
from neatgym.part import value as a
from neatgym_envs.part import value as b
from neatgym_plugins.part import value as c

@neatgym.kernel
def total():
    return a() + b() + c()

@numba.njit(cache=True)
def unrelated():
    return 7
"""
PROBE = """
import importlib, json, sys
found = {}
for name in sys.argv[1:]:
    module, _, short = name.rpartition(".")
    function = getattr(importlib.import_module(module), short)
    value, stats = function(), function.stats
    found[short] = {"value": value, "loaded": bool(stats.cache_hits), "folder": stats.cache_path}
print(json.dumps(found))
"""
CONSTANT, TOTAL, UNRELATED = "neatgym_envs.probe.constant", "stranger.total", "stranger.unrelated"


class Install:
    def __init__(self, root):
        self.root, self.site, self.home, self.temp = root, root / "site", root / "home", root / "temp"
        for name in PACKAGES:
            (source,) = importlib.util.find_spec(name).submodule_search_locations
            shutil.copytree(source, self.site / name, ignore=shutil.ignore_patterns("__pycache__"))
            self.upgrade(name, 1)
        (self.site / "neatgym_envs" / "probe.py").write_text(ENV)
        (self.site / "stranger.py").write_text(STRANGER)
        self.home.mkdir()
        self.temp.mkdir()
        for path in root.rglob("*"):
            path.chmod(0o755)
        self.launcher = []

    def upgrade(self, package, value):
        (self.site / package / "part.py").write_text(PART.format(value))

    def make_read_only(self, *folders):
        for folder in folders:
            for path in (folder, *folder.rglob("*")):
                path.chmod(0o555)
        if os.geteuid() == 0:
            if not shutil.which("setpriv"):
                pytest.skip("root ignores permissions, and setpriv isn't here to stop that")
            self.launcher = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]

    def run(self, *arguments, **variables):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
        places = {"PYTHONPATH": self.site, "HOME": self.home, "TMPDIR": self.temp} | variables
        command = [*self.launcher, sys.executable, "-B", *arguments]
        done = subprocess.run(command, cwd=self.root, env=kept | places, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def call(self, *names, **variables):
        return list(json.loads(self.run("-c", PROBE, *names, **variables)).values())


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path.resolve())


def test_an_upgrade_of_any_package_recompiles_our_kernels_and_a_strangers_and_nothing_else(install):
    def state():
        return [(call["value"], call["loaded"]) for call in install.call(CONSTANT, TOTAL, UNRELATED)]

    assert state() == [(1, False), (3, False), (7, False)]
    assert state() == [(1, True), (3, True), (7, True)]
    files = len(list(install.root.rglob("*")))
    for package, constant, total in zip(PACKAGES, (1, 2, 2), (4, 5, 6), strict=True):
        install.upgrade(package, 2)
        assert state() == [(constant, False), (total, False), (7, True)]
    assert len(list(install.root.rglob("*"))) == files


def test_an_edit_to_a_strangers_own_file_recompiles_it(install):
    assert install.call(TOTAL)[0]["value"] == 3
    (install.site / "stranger.py").write_text(STRANGER.replace("c()", "c() + 10"))
    assert install.call(TOTAL)[0]["value"] == 13


def test_numbas_cache_folder_is_respected(install):
    (call,) = install.call(CONSTANT, NUMBA_CACHE_DIR=install.root / "chosen")
    assert Path(call["folder"]).is_relative_to(install.root / "chosen")


@posix
def test_a_read_only_install_caches_in_the_home(install):
    install.make_read_only(install.site)
    (call,) = install.call(CONSTANT)
    assert Path(call["folder"]).is_relative_to(install.home)


@posix
def test_a_read_only_install_with_no_home_trains_and_still_caches(install):
    install.make_read_only(install.site, install.home)
    install.run("-m", "neatgym", "train", "cartpole", "--generations", "2", "--out", "run")
    assert (install.root / "run" / "report.html").exists()
    (first,), (second,) = install.call(CONSTANT), install.call(CONSTANT)
    assert Path(first["folder"]).is_relative_to(install.temp)
    assert second["loaded"]


@posix
def test_it_runs_with_no_folder_that_it_can_trust(install):
    install.make_read_only(install.site, install.home)
    install.temp.chmod(0o777)
    assert install.call(CONSTANT) == [{"value": 1, "loaded": False, "folder": None}]


@posix
@pytest.mark.parametrize(("level", "mode"), [(".", 0o1777), (".", 0o770), ("..", 0o777), (".", None)])
def test_code_is_not_loaded_from_where_others_can_write(install, level, mode):
    if mode is None and os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    (before,) = install.call(CONSTANT)
    opened = Path(before["folder"], level)
    if mode is None:
        os.chown(opened, 12345, -1)
    else:
        opened.chmod(mode)
    (after,) = install.call(CONSTANT)
    assert (after["value"], after["loaded"]) == (1, False)
    assert Path(after["folder"]).is_relative_to(install.home)


def test_a_cache_that_is_removed_while_a_process_runs_does_no_harm(install):
    code = "import shutil, stranger; shutil.rmtree(stranger.total.stats.cache_path); print(stranger.total())"
    assert install.run("-c", code).strip() == "3"


@pytest.mark.parametrize("file", ["<string>", "<ipython-input-1-5f1c>", "ipykernel_42/1234.py"])
def test_a_kernel_needs_no_file(file):
    for factor in (2, 3):
        names = {"neatgym": neatgym, "FACTOR": factor}
        exec(compile("@neatgym.kernel\ndef scaled(x):\n    return FACTOR * x", file, "exec"), names)
        assert names["scaled"](5) == 5 * factor
