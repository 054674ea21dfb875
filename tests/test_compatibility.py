"""What a release has offered stays. Add to these lists; never change or remove an entry."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import attnlaws
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.curves.settings import CurveSettings
from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._analyses.head.settings import HeadSettings
from attnlaws._cli import main
from attnlaws._config.schema import Config, Fit, Study
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.axes import Range
from attnlaws._models.registry import MODELS
from attnlaws._store.runs import run_from

STORED = Path(__file__).parent / "stored"
SIGNATURES = {
    "predict": "(problem, *, amp_steps=0, sweep=None, strong_modes='auto', training=None, "
    "branch='best')",
    "simulate": "(problem, seed=0, training=None, *, sweep=None)",
    "thresholds": "(problem, *, strong_modes='auto')",
    "fit_scaling": "(x, y, shape='power_law', *, extrapolate_to=None, runs=None, best=False)",
    "forecast": "(x, y, at, *, rates=None, runs=None, plan=None)",
    "allocate": "(size, compute, loss, *, runs=None, at=None)",
    "analyze_checkpoint": "(source, text=None, tolerance=0.05, *, circuit='qk', fold_norm=False, "
    "baseline=None, revision=None, subfolder=None, model_type=None, heads=None, config=None)",
    "analyze_embeddings": "(array, mask=None, labels=None, token_ids=None)",
    "pool": "(array, result, mask=None, *, token_ids=None, pooling=None)",
    "head_problem": "(source, layer, head, text, *, tokens=8, dim=None, folder=None, **fields)",
    "load": "(path)",
    "plot": "(result, figure=None, *, x=None, y=None, by=None, color=None)",
    "draw": "(problem, seed=0)",
    "measure": "(problem, matrix, seed=0)",
}
KEYS = {
    attnlaws.AttentionProblem: "dim sample_ratio weight_decay target noise=0.0 tokens=2 "
    "inverse_temperature=1.0 target_inverse_temperature=1.0 task=seq2lab "
    "parametrization=factorized width_ratio=1.0 weight_decay_exponent=0.0 "
    "head=tied mask=none inputs=kind='isotropic' loss=squared activation=softmax",
    attnlaws.PoolingProblem: "dim vocabulary samples length signal positions pooling=mean "
    "table=centred subtract_mean=False ridge=1.0 zipf=0.0 filler=0.0",
    Training: "solver=adam learning_rate=0.1 damping=0.7 tolerance=0.001 max_steps=20000 "
    "test_samples=20000 device=cpu batch_size=None snapshots=0 "
    "stream=False schedule=cosine warmup=0.0 start_scale=1.0",
    attnlaws.LayerProblem: "dim sample_ratio weight_decay targets heads=None value_decay=0.002 "
    "values=learned value_overlap=0.0 noise=0.0 tokens=2 mask=none",
    MODELS["layer"].training: "solver=lbfgs learning_rate=0.1 tolerance=0.001 max_steps=20000 "
    "test_samples=20000 device=cpu",
    MODELS["layer"].theory_options: "branch=best",
    MODELS["pooling"].training: "test_samples=20000",
    TheoryOptions: "amp_steps=0 strong_modes=auto",
    Config: "version=1 studies batch_seconds=None memory_limit_gb=None "
    "time_limit_minutes=720 experiment_prefix=",
    Study: "model problem training={} theory={} sweep={} cases={} repeats=3 seed=0 theory_resolution=0 "
    "theory_range=None fit=None figures=None description=",
    Range: "from to points scale=linear",
    Fit: "quantity=test_error shape=power_law window=all",
    CheckpointSettings: "path circuit=qk fold_norm=False baseline=None revision=None subfolder=None "
    "model_type=None heads=None config={} text=None tolerance=0.05",
    CurveSettings: "path x=() y by=None where={} shape=None extrapolate_to=None "
    "decimal=None sheet=None runs=None best=False size=None compute=None tokens=None at=None "
    "rate=None plan=None",
    HeadSettings: "path layer head text tokens=8 dim=None folder=None sequences=None mask=None "
    "loss=None noise=None weight_decay=None width_ratio=None",
    EmbeddingSettings: "path mask=None labels=None token_ids=None",
}
FLAGS = {
    "init": "folder --paper",
    "status": "config",
    "clean": "configs --delete",
    "run": "arguments",
    "ui": "--port",
    "predict": "settings --model --strong-modes --json",
    "fit": "path --x --y --by --where --best --decimal --sheet --output --json --shape "
    "--extrapolate-to --runs --rate --plan",
    "allocate": "path --size --compute --tokens --y --by --where --best --decimal --sheet --output "
    "--json --at --runs --rate",
    "checkpoint": "path --text --tolerance --circuit --fold-norm --baseline --revision --subfolder "
    "--model-type --heads --config --output --json",
    "embeddings": "path --mask --labels --token-ids --output --json",
    "head": "path --layer --head --text --tokens --dim --sequences --mask --loss --noise "
    "--weight-decay --width-ratio --folder --output --json",
    "pool": "path result --mask --token-ids --pooling --output",
}


def test_public_names_and_signatures():
    problems = ("AttentionProblem", "PoolingProblem", "LayerProblem")
    assert set(attnlaws.__all__) == {*SIGNATURES, "SNAKEFILE", *problems}
    for name, expected in SIGNATURES.items():
        parameters = inspect.signature(getattr(attnlaws, name)).parameters.values()
        assert (
            str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters])) == expected
        )


@pytest.mark.parametrize("model", KEYS)
def test_keys_and_defaults(model):
    fields = model.model_fields.items()
    assert {
        (f.alias or name) + ("" if f.is_required() else f"={f.default}") for name, f in fields
    } == set(KEYS[model].split())


def test_commands_and_flags():
    assert {
        name: " ".join(p.opts[0] for p in command.params) for name, command in main.commands.items()
    } == FLAGS


@pytest.mark.parametrize(("name", "expected"), json.loads((STORED / "v1.json").read_text()).items())
def test_files_of_format_version_1_open_whole(name, expected):
    """v1.json holds each variable's dimensions and its first and last value."""
    stored = attnlaws.load(STORED / "v1" / name)
    for variable, (dims, *ends) in expected.items():
        assert list(stored[variable].dims) == dims
        values = stored[variable].values.ravel().tolist()
        np.testing.assert_equal(values[:1] + values[-1:], ends)


@pytest.mark.parametrize("name", ["attention-weights", "pooling-run"])
def test_stored_runs_keep_their_keys(name):
    """The other samples have been corrected since: the theory, and a power law's measured floor."""
    (path,) = STORED.glob(f"v1/{name}-*.nc")
    run = run_from(json.loads(attnlaws.load(path).attrs["settings"]))
    key = run.method.trained_key(run.problem) if "weights" in name else run.key
    assert path.stem == f"{name}-{key}"
