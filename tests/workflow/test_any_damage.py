"""Whatever stored file is flipped, cut or deleted, the same command ends with the undamaged results.

The first three trials do one of those to every kind of file. Set ATTNLAWS_DAMAGE to a larger number
for further trials, which each damage a few files at random.
"""

import os
import random
import re
import shutil

import pytest
from project import SMALL, Project

from attnlaws import load

CONFIG = SMALL.replace("repeats: 2", "repeats: 1\n    fit: {shape: plain}")
KINDS = (
    *(
        "runs/*.nc",
        "theory/*.nc",
        "weights/*.nc",
        "report.html",
        "mlflow.db",
        "mlartifacts/*/*/*/*",
    ),
    *(f"studies/*/{name}" for name in ("summary.nc", "fit.nc", "*/*.png", "*/*.pdf", "study.json")),
    "studies/*/**/*.csv",
    "mlartifacts/*/*/*/*.svg",
    "logs/seconds.tsv",
    *(
        "batches/*",
        "studies/*/.receipts/*",
        ".receipts/*",
        ".plans/*",
        ".project.json",
        ".sources.json",
    ),
)


def flip(path, rng):
    content = bytearray(path.read_bytes())
    # Most of a small file is padding or empty pages, where a flip would test little.
    content[rng.choice([i for i, byte in enumerate(content) if byte])] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


def cut(path, rng):
    os.truncate(path, rng.randrange(path.stat().st_size))


def delete(path, rng):
    path.unlink()


def everything(project):
    """Return all that a user can see, but for how long training took."""
    results = project.results
    files = {
        path.relative_to(results): load(path).drop_vars("seconds", errors="ignore").to_dict()
        for path in results.glob("[!m]*/**/*.nc")
    }
    pictures = {
        path.name: path.read_bytes() for path in results.glob("studies/**/*.[pc][nds][gfv]")
    }
    logged = project.query(
        "SELECT own.value, m.key, m.step, m.value FROM metrics m JOIN tags own USING (run_uuid) "
        "WHERE own.key = 'mlflow.attnlaws.key' AND m.key != 'seconds' ORDER BY 1, 2, 3"
    )
    params = project.query("SELECT key, value FROM params ORDER BY 1, 2")
    attached = sorted(len(load(path).variables) for path in results.glob("mlartifacts/*/*/*/*.nc"))
    attached += sorted(path.read_text() for path in results.glob("mlartifacts/*/*/*/*.svg"))
    report = re.sub("computed .*UTC", "", (results / "report.html").read_text())
    return {"files": str(sorted(files.items())), "pictures": pictures, "report": report} | {
        "logged": logged,
        "params": params,
        "attached": attached,
    }


@pytest.fixture(scope="module")
def undamaged(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undamaged"), CONFIG)
    project.run()
    return project


@pytest.mark.parametrize("trial", range(int(os.environ.get("ATTNLAWS_DAMAGE", 3))))
def test_damage_is_named_and_undone(trial, undamaged, tmp_path):
    rng, damages = random.Random(trial), (flip, cut, delete)
    shutil.copytree(undamaged.folder, tmp_path, dirs_exist_ok=True)
    project, harmed = Project(tmp_path, None), []
    for kind in KINDS if trial < 3 else rng.sample(KINDS, rng.randint(1, 3)):
        damage = damages[trial] if trial < 3 else rng.choice(damages)
        damage(path := rng.choice(sorted(project.results.glob(kind))), rng)
        harmed += [path] if damage is not delete and kind in KINDS[:3] else []
    output = project.run()
    assert "Traceback" not in output
    assert "Warning" not in output
    for path in harmed:
        # Without its receipt, a file that lost only padding cannot be told from a whole one.
        assert f"{path.name} is damaged" in output or b"attnlaws-crc" not in path.read_bytes()
    found, expected = everything(project), everything(undamaged)
    assert [name for name in expected if found[name] != expected[name]] == []
    project.assert_tracked_once(7)
