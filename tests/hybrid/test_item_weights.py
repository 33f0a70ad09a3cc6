import numpy as np
import pytest
import scipy.sparse

from belightrec_tf.config import Config
from belightrec_tf.hybrid import item_weights, neighbourhoods
from belightrec_tf.tensors.sparse import to_scipy
from belightrec_tf.text.similarity import similarity_graph
from belightrec_tf.text.vectors import text_vectors

ITEMS, CLUSTER = 48, 12


@pytest.fixture(autouse=True)
def plain_ease(monkeypatch):
    """Every user counts alike, every item has the same ridge, and every weight is kept."""
    constants = {"USER_EXPONENT": 0, "ITEM_EXPONENT": 0, "SHARP_RIDGE": 5.0, "SMOOTH_RIDGE": 50.0}
    constants |= {"TEXT_RIDGE": 2.0, "MOST_KEPT": ITEMS, "TEXT_KEPT": ITEMS}
    for name, value in constants.items():
        monkeypatch.setattr(item_weights, name, value)


def ease(gram, ridge):
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    return np.eye(len(gram)) - inverse / np.diag(inverse)


def dense(found, fit=0):
    matrix = np.zeros((len(found.targets),) * 2)
    np.add.at(matrix, (np.arange(len(matrix))[:, None], found.targets), found.weights[fit])
    return matrix


def clustered(stray):
    """Who took what, and vectors in which the four clusters lie apart. Nobody took item 5."""
    random = np.random.default_rng(0)
    clusters = random.permutation(ITEMS) // CLUSTER
    own = np.arange(400)[:, None] % 4 == clusters
    taken = random.random(own.shape) < np.where(own, 0.4, stray)
    taken[:, 5] = False
    vectors = np.array([[3, 1], [3, -1], [-3, 1], [-3, -1]])[clusters]
    return taken.astype(np.float32), vectors + 0.01 * random.normal(size=vectors.shape)


def test_one_block_is_dense_ease():
    taken, vectors = clustered(stray=0.1)
    found = item_weights.interaction_weights(scipy.sparse.csr_array(taken), vectors)
    for fit, ridge in enumerate([5, 50]):
        np.testing.assert_allclose(dense(found, fit), ease(taken.T @ taken, ridge), atol=1e-5)


@pytest.mark.parametrize(("stray", "error"), [(0, 1e-4), (0.005, 0.2)])
def test_small_blocks_are_exact_for_separate_tastes_and_close_for_mixed(monkeypatch, stray, error):
    monkeypatch.setattr(neighbourhoods, "GROUPS_IN_A_NEIGHBOURHOOD", 6)
    monkeypatch.setattr(neighbourhoods, "SMALLEST", 36)
    monkeypatch.setattr(neighbourhoods, "LARGEST", 36)
    taken, vectors = clustered(stray)
    found = dense(item_weights.interaction_weights(scipy.sparse.csr_array(taken), vectors))
    expected = ease(taken.T @ taken, 5)
    assert np.linalg.norm(found - expected) < error * np.linalg.norm(expected)


def test_each_item_keeps_a_set_number_of_its_weights(monkeypatch):
    monkeypatch.setattr(item_weights, "MOST_KEPT", 8)
    taken, vectors = clustered(stray=0)
    found = item_weights.interaction_weights(scipy.sparse.csr_array(taken), vectors)
    expected = ease(taken.T @ taken, 5)
    assert found.targets.shape == (ITEMS, 8)
    kept = np.take_along_axis(expected, found.targets, axis=1)
    np.testing.assert_allclose(found.weights[0], kept, atol=1e-5)
    assert np.linalg.norm(kept) > 0.95 * np.linalg.norm(expected)


def test_text_weights_are_ease_on_the_similarity_even_with_equal_and_empty_texts(tmp_path):
    config = Config(encoder="none", cache_dir=tmp_path)
    text = text_vectors(["red fox", "red hen", "", "blue fox", "red fox", "owl"], config)
    found = item_weights.text_weights(text, to_scipy(similarity_graph(text, config)), config)
    gram = (text.tfidf @ text.tfidf.T).toarray()
    np.testing.assert_allclose(dense(found), ease(gram, 2), atol=1e-5)
