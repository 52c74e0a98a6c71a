"""Optional libraries: missing, outdated or broken."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import zoo
from zoo.detection.blazepose import BlazePose
from zoo.errors import InputError
from zoo.runtime.sophgo.engines import on_board

ROOT = Path(__file__).parent.parent
USES = {
    "ultralytics": lambda: zoo.detector("detector=ultralytics"),
    "transformers": lambda: zoo.detector("detector=detr"),
    "ai_edge_litert": BlazePose,
    "sophon": lambda: on_board(Path("model.bmodel"), 0),
}


@pytest.mark.parametrize("module", USES)
def test_a_missing_library_is_named_with_its_remedy(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"needs {module}, which is not installed: .*install"):
        USES[module]()


@pytest.mark.parametrize("module", USES)
@pytest.mark.parametrize("code", ["YOLO = None", "import absent_dependency", "raise OSError('libGL.so.1')"])
def test_an_outdated_or_broken_library_is_not_called_missing(module, code, tmp_path, monkeypatch):
    (tmp_path / f"{module}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    modules = {name: one for name, one in sys.modules.items() if name.split(".")[0] == module}
    for name in modules:
        monkeypatch.delitem(sys.modules, name)
    try:
        with pytest.raises(InputError, match="is installed, but is outdated or broken"):
            USES[module]()
    finally:
        sys.modules.pop(module, None)


@pytest.mark.slow
def test_the_oldest_declared_ultralytics_imports(tmp_path, monkeypatch):
    if not (uv := ROOT / ".uv/bin/uv").is_file():
        pytest.skip("needs uv; run `make setup`")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    oldest = extras["ultralytics"][0].replace(">=", "==")
    install = [uv, "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", ".", oldest]
    subprocess.run(install, cwd=tmp_path, check=True)
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    code = "import zoo.detection.ultralytics as z, ultralytics as u; z.import_yolo(); print(u.__version__)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split()[-1:] == [oldest.split("==")[1]], done.stderr
