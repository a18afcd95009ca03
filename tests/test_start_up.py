import os
import subprocess
import sys

from potdenoise import __version__

LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print("\\nimported:", *sys.modules))
from potdenoise.cli import main
main()
"""
ONE_KERNEL = """
import logging, sys
logging.basicConfig(level=logging.INFO)
sys.path.insert(0, sys.argv[1])
from module import doubled
print(doubled(21))
"""
MODULE = "from potdenoise.kernels.compiled import kernel\n@kernel\ndef doubled(x): return 2 * x\n"


def python(script, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    call = [sys.executable, "-c", script, *arguments]
    return subprocess.run(
        call, env=inherited | environment, capture_output=True, text=True, check=True
    )


def imported(*arguments):
    return set(python(LIST_IMPORTS, *arguments).stdout.split("imported:")[1].split())


def test_help_imports_no_engine():
    assert not imported("denoise", "--help") & {"numba", "numpy", "scipy"}


def test_denoising_imports_neither_pytorch_nor_the_plotting_libraries(samples, tmp_path):
    modules = imported("denoise", samples / "grey_noisy.png", "-o", tmp_path / "clean.png")
    assert "numba" in modules
    assert not modules & {"torch", "matplotlib", "skimage", "dask"}


def test_a_read_only_install_compiles_once_into_the_users_cache_and_says_so(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    # A file in a folder's place cannot be written to even by root.
    (tmp_path / "__pycache__").touch()
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path / "home")}
    first, second = (python(ONE_KERNEL, tmp_path, **home) for _ in range(2))
    assert first.stdout == second.stdout == "42\n"
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr

    nowhere = dict.fromkeys(home, str(tmp_path / "module.py"))
    assert python(ONE_KERNEL, tmp_path, **nowhere).stdout == "42\n"


def test_the_version_is_the_packages():
    assert python(LIST_IMPORTS, "--version").stdout.split()[:2] == [
        "potdenoise",
        __version__,
    ]
