import numpy as np
from numpy.testing import assert_array_equal

from attnlaws._core.results import Variable
from attnlaws._core.stacking import Stack, aligned


def table_of(**values):
    return {k: Variable(("mode",) * np.ndim(v), np.asarray(v)) for k, v in values.items()}


def test_records_of_any_length_and_with_gaps_keep_their_places():
    stack = Stack({"noise": 2, "repeat": 2})
    stack.add(table_of(status="not run"))
    stack.add(
        table_of(eigenvalues=[1.0], converged=True)
        | {"outliers": Variable(("outlier",), np.zeros(0))}
    )
    stack.add(table_of(eigenvalues=[2.0, 3, 4], status="a much longer text"))
    stack.add(table_of(eigenvalues=[5.0, 6]))
    table = aligned(stack.table() | table_of(theory_eigenvalues=[7.0]))

    gap = np.nan
    assert table["eigenvalues"][0] == ("noise", "repeat", "mode")
    assert_array_equal(
        table["eigenvalues"][1], [[[gap, gap, gap], [1, gap, gap]], [[2, 3, 4], [5, 6, gap]]]
    )
    assert_array_equal(table["theory_eigenvalues"][1], [7, gap, gap])
    assert_array_equal(table["outliers"][1], np.full((2, 2, 1), gap))
    assert table["status"][1].tolist() == [["not run", ""], ["a much longer text", ""]]
    assert table["converged"][1].tolist() == [[False, True], [False, False]]
