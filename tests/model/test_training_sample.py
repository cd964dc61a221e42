"""A model knows its training rows again."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from ordinate.model.training_sample import TrainingSample
from tests.support.fitted import fit, shops, source_of


def sample_of(source):
    blank = np.zeros((len(source), 1))
    return TrainingSample.gather(np.array(source, dtype=float), blank, blank, seed=0)


def test_known_rows_get_their_out_of_fold_prediction_and_new_ones_the_models():
    old, new = shops(40), shops(5, seed=1)
    model = fit(old, features=["size"], algorithm="linear", folds=40)
    x, y = old["size"], old["y"]
    left_out = [np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x[i]) for i in range(40)]
    found = model.predict_unseen(source_of(model, {"size": [*new["size"], *x[::-1]]}))
    assert_allclose(found[:, 0], [*np.polyval(np.polyfit(x, y, 1), new["size"]), *left_out[::-1]])


def test_rows_match_by_value_and_copies_pair_off_in_order():
    sample = sample_of([[1, 2], [0.0, np.nan], [1, 2]])
    found = sample.find(np.array([[2, 1], [1, 2], [-0.0, -np.nan], [1, 2], [1, 2]]))
    assert_array_equal(found, [-1, 0, 1, 2, 2])


def test_the_stored_key_is_splitmix64():
    """Zero hashes to the generator's first output from seed 0, as Vigna's reference code gives it."""
    assert sample_of([[0.0]]).keys.tolist() == [0xE220A8397B1DCDAF]
