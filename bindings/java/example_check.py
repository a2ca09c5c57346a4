"""The installed jar, used from a separate Maven project. `make test-java` runs this."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import paths
from harness.server import Server


def test_jar_is_all_that_another_project_needs(tmp_path: Path) -> None:
    project = shutil.copytree(Path(__file__).parent / "example", tmp_path / "example")
    subprocess.run(["mvn", "--batch-mode", "--quiet", "compile"], cwd=project, check=True)
    jar = shutil.copy(paths.BUILD / "java/target/cloister.jar", tmp_path)
    unpacked = tmp_path / "unpacked"
    unpacked.mkdir()
    with Server(tmp_path) as server:
        output = subprocess.check_output(
            ["java", "-Xcheck:jni", f"-Djava.io.tmpdir={unpacked}", "-cp", f"{jar}:target/classes", "example.Main"],
            cwd=project,
            env=os.environ | {"CLOISTER_DATA": str(server.data)},
            text=True,
        )
    assert output == "may.txt:2:Invoice 7 is paid\n"
    assert not list(unpacked.iterdir())
