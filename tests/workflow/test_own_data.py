import numpy as np
from project import SMALL

CONFIG = """
  my curve:
    model: curve
    problem: {path: losses.csv, x: n, y: loss, shape: plain}
  my states:
    model: embeddings
    problem: {path: states.npy}
  my head:
    model: checkpoint
    description: <script>alert(1)</script>
    problem: {path: RUN}
"""


def test_analyses_are_studies_that_follow_their_files(finished):
    def write_curve(exponent):
        rows = [f"{n},{n**-exponent}" for n in (1, 3, 10, 30, 100, 300)]
        (finished.folder / "losses.csv").write_text("\n".join(["n,loss", *rows]))

    finished.configure(
        SMALL + CONFIG.replace("RUN", f"results/runs/{finished.summary().key.values[2, 0]}.nc")
    )
    np.save(finished.folder / "states.npy", np.random.default_rng(0).standard_normal((40, 4, 3)))
    assert "my curve: failed: cannot read losses.csv" in finished.run(ok=False)
    assert "<strong>my curve</strong>" in (finished.results / "report.html").read_text()
    assert (finished.results / "studies/my states/figures/weights.png").exists()
    finished.assert_tracked_once(12)
    write_curve(0.5)
    finished.run()
    head = finished.summary("my head").singular_values[0, 0, 0]
    assert abs(head / finished.summary().eigenvalues[2, 0, 0] - 1) < 1e-6

    write_curve(0.5)
    assert "Everything is up to date" in finished.run()
    write_curve(0.25)
    finished.run()
    finished.assert_tracked_once(13)
    logged = finished.query(
        "SELECT value FROM metrics JOIN runs USING (run_uuid) "
        "WHERE key = 'exponent' AND lifecycle_stage = 'active'"
    )
    assert np.allclose(logged, [[0.25]])
