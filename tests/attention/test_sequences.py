"""Real sequences as a problem's inputs."""

import numpy as np
import pytest

from attnlaws import AttentionProblem, draw, predict, simulate
from attnlaws._models.attention.data import generator, token_chunks
from attnlaws._models.attention.sizes import fresh_count
from attnlaws._models.file_settings import WITHOUT_PATHS


def problem_on(array, path, samples=50, held_out=None, **fields):
    np.save(path, array)
    _, tokens, dim = array.shape
    return AttentionProblem(
        **{"dim": dim, "tokens": tokens, "sample_ratio": samples / dim**2, "weight_decay": 0.05}
        | {"target": {"kind": "product", "rank_ratio": 0.25}, "head": "untied", "mask": "strict"}
        | {"inputs": {"kind": "sequences", "path": path, "held_out": held_out}}
        | fields
    )


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def places(sequences, array):
    """Return where each sequence stands in the file."""
    centred = array - array.mean(axis=(0, 1))
    distances = np.abs(np.asarray(sequences)[:, None] - centred).max(axis=(2, 3))
    assert distances.min(axis=1).max() < 1e-5
    return distances.argmin(axis=1).tolist()


def held_out(problem, seed=0):
    count = fresh_count(problem, 20_000)
    return np.concatenate([*token_chunks(problem, generator(seed, 4), count, testing=True)])


@pytest.mark.parametrize("seed", range(3))
def test_training_and_test_share_no_sequence_and_no_neighbours(seed, tmp_path):
    array = 3 + normal(200, 4, 8)
    problem = problem_on(array, tmp_path / "x.npy", samples=150)
    trained = places(draw(problem, seed).tokens, array)
    assert sorted(trained) == [*range(150)] != trained
    assert sorted(places(held_out(problem, seed), array)) == [*range(160, 200)]
    fewer = draw(problem.replace(sample_ratio=1), seed)
    assert places(fewer.tokens, array) == trained[:64]
    covariance = np.cov(array.reshape(-1, 8).T, bias=True)
    assert fewer.covariance.values == pytest.approx(covariance, abs=1e-6)  # Tokens are float32.


def test_a_long_training_set_takes_no_sequence_twice(tmp_path):
    problem = problem_on(normal(30_000, 4, 8), tmp_path / "x.npy", 29_000, held_out=1000)
    assert len(np.unique(draw(problem).tokens.values.reshape(29_000, -1), axis=0)) == 29_000


def test_a_sequence_that_repeats_an_earlier_one_is_not_tested_on(tmp_path):
    array = normal(100, 3, 8)
    array[90:95] = array[:5]
    problem = problem_on(array, tmp_path / "x.npy", held_out=10)
    assert sorted(places(held_out(problem), array)) == [*range(95, 100)]
    with pytest.raises(ValueError, match="nothing to test on"):
        draw(problem_on(np.tile(array[:10], (10, 1, 1)), tmp_path / "y.npy"))


def test_only_training_is_limited_by_the_file(tmp_path):
    problem = problem_on(normal(200, 4, 8), tmp_path / "x.npy", samples=151)
    with pytest.raises(ValueError, match=r"asks for 151 sequences, but \S*x.npy has only 150"):
        simulate(problem)
    assert predict(problem).converged


@pytest.mark.parametrize(
    ("array", "fields", "cause"),
    [
        (normal(50, 4, 8), {"dim": 9}, "tokens of 8 values, but dim is 9"),
        (normal(50, 4, 8), {"tokens": 3}, "sequences of 4 tokens, but tokens is 3"),
        (normal(50, 4, 8), {"held_out": 50}, "held_out must be fewer"),
        (normal(5, 4, 8), {}, "has 5 sequences; it needs 10"),
        (np.ones((50, 4, 8)), {}, "two different token vectors"),
        (normal(50, 4, 8) * (np.arange(4) < 3)[:, None], {}, "sequence 1 .* padding"),
        (np.insert(normal(50, 4, 8), 6, np.nan, 0), {}, "sequence 7 has a value that is NaN"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(array, fields, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        problem_on(array, tmp_path / "x.npy", **fields)


def test_the_content_identifies_the_file_in_any_format(tmp_path):
    problem = problem_on(array := normal(50, 4, 8), tmp_path / "x.npy", samples=20)
    np.savez(tmp_path / "y.npz", states=np.asfortranarray(array, np.float32), ids=np.ones((50, 4)))
    moved = problem.replace(**{"inputs.path": tmp_path / "y.npz"})
    assert moved.model_dump(context=WITHOUT_PATHS) == problem.model_dump(context=WITHOUT_PATHS)
    np.save(tmp_path / "x.npy", array[::-1])
    with pytest.raises(ValueError, match="has changed"):
        draw(problem)
    np.save(tmp_path / "x.npy", array[0])
    with pytest.raises(ValueError, match=r"one array of shape \(sequences, T, d\)"):
        problem.replace(**{"inputs.path": tmp_path / "x.npy"})


def sharing(strength, path, **fields):
    """The tokens of a sequence share a part, on twelve axes that are not those of the coordinates."""
    parts = normal(3000, 5, 48) * np.linspace(0.5, 1.4, 48)
    parts[:, 0] *= strength * (np.arange(48) < 12)
    array = (parts[:, 1:] + parts[:, :1]) @ np.linalg.qr(normal(48, 48)).Q
    target = {"kind": "matrix", "values": normal(48, 12) @ normal(60, 48)[48:] / 24}
    fields = {"target": target, "loss": "cross_entropy", "width_ratio": 0.25} | fields
    problem = problem_on(array, path, 1000, noise=0.2, **fields)
    covariance = {"kind": "covariance", "values": draw(problem).covariance.values}
    return problem, predict(problem), predict(problem.replace(inputs=covariance))


@pytest.mark.parametrize(("strength", "mask"), [(0, "strict"), (2, "causal")])
def test_the_theory_is_otherwise_that_of_the_covariance_with_a_wider_range(
    strength, mask, tmp_path
):
    _, real, plain = sharing(strength, tmp_path / "x.npy", mask=mask)
    for name in ("test_error", "matrix_error", "overlap", "second_moment"):
        # Another basis is another draw of the solver's noise, which moves a result by about 1%.
        assert real[name] == pytest.approx(plain[name].item(), rel=0.03)
    assert real.test_error_low < plain.test_error_low < plain.test_error_high < real.test_error_high
    assert real.matrix_error_high > 2 * plain.matrix_error_high
    assert "real sequences" in real.caveat.item()


def test_two_covariances_follow_tokens_that_share_a_part(tmp_path):
    problem, two, one = sharing(3, tmp_path / "x.npy")
    run = simulate(problem, 0, {"solver": "lbfgs", "tolerance": 0.02})
    for name in ("test_error", "matrix_error"):
        assert two[f"{name}_low"] < run[name] < two[f"{name}_high"]
    assert abs(two.matrix_error - run.matrix_error) < abs(one.matrix_error - run.matrix_error) / 2
    assert two.matrix_error - two.second_moment + 2 * two.overlap == pytest.approx(
        (run.matrix_error - run.second_moment + 2 * run.overlap).item()
    )


def test_the_gap_grows_for_a_saturating_head_and_for_a_small_test_set(tmp_path):
    many = problem_on(normal(900, 3, 8), tmp_path / "x.npy", held_out=400).inputs
    usual, few = many.gap(True, 1), many.replace(held_out=25).gap(True, 1)
    assert few - usual == pytest.approx(np.array([[1 / 5 - 1 / 20, 0]] * 2))
    assert usual[0, 0] < np.log(3.2) < many.gap(True, 166)[0, 0]
