import pytest
from harness import ROOT, kinds
from ops import pointwise_exam as exam

DROPOUT = """
import numpy as np

def dropout(x, p, seed):
    draw = lambda shape, seed=seed: np.random.default_rng(seed).random(shape)
    kept = np.broadcast_to({kept}, x.shape).copy()
    return np.where(kept, x * np.float32({scale}), 0), kept
"""
SCALE = "1 / (1 - p)"
FAULTS = {
    "smoke": [
        ("draw(x.shape) >= p", "1 / p", "mismatch"),
        ("draw(x.shape) < p", SCALE, "distribution"),
        ("draw(x.shape[-1]) >= p", SCALE, "distribution"),
        ("draw(x.shape, 7) >= p", SCALE, "distribution"),
    ],
    "large": [
        ("np.resize(draw(1 << 16), x.shape) >= p", SCALE, "distribution"),
        ("np.floor(draw(x.shape) * 32) >= 32 * p", SCALE, "distribution"),
    ],
}


def test_sound_kernels_pass(project):
    exam.assert_sound_kernels_pass(project, "random", "dropout")


@pytest.mark.parametrize("shown_by", FAULTS)
def test_faults_show(project, shown_by):
    backends = [
        project.write(f"{index}.py", DROPOUT.format(kept=kept, scale=scale)).name
        for index, (kept, scale, _) in enumerate(FAULTS[shown_by])
    ]
    words = f"{shown_by}/float32 and not backward"
    run = project.run(
        ROOT / "cases/random/dropout.yaml", "-j", 1, "-k", words, *(f"-b{b}" for b in backends)
    )
    assert [set(kinds(result)) for result in run.results] == [{f[2]} for f in FAULTS[shown_by]]
