import os
import subprocess
import sys
import sysconfig
import zipfile

from tests.support import REPOSITORY


def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    # -S skips the editable install, so PYTHONPATH must list the dependencies.
    path = os.pathsep.join([str(tmp_path / "installed"), sysconfig.get_path("purelib")])
    demo = [sys.executable, "-S", "-m", "gate_action", "demo", "--tiny"]
    process = subprocess.run(
        demo,
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert "30 of 30 answers are byte-identical" in process.stdout
