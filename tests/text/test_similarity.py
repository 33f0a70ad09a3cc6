import numpy as np
import pytest
import tensorflow as tf

from belightrec_tf.text import approximate, similarity
from belightrec_tf.text.similarity import nearest_items, similarity_between, similarity_graph
from belightrec_tf.text.tfidf import fit_tfidf
from belightrec_tf.text.vectors import TextVectors, text_vectors


def made_up(count):
    """Items on 20 topics, with words from a long tail."""
    random = np.random.default_rng(0)
    bert = random.normal(size=(20, 16))[np.arange(count) % 20] + random.normal(size=(count, 16))
    bert /= np.linalg.norm(bert, axis=1, keepdims=True)
    words = (2000 ** random.random((count, 8))).astype(int)
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    bert[3], texts[3] = 0, ""
    return TextVectors(bert.astype(np.float32), *fit_tfidf(texts))


def dense_similarity(vectors, share):
    tfidf = vectors.tfidf.toarray()
    return share * vectors.bert @ vectors.bert.T + (1 - share) * tfidf @ tfidf.T


def dense_graph(vectors, config):
    return tf.sparse.to_dense(similarity_graph(vectors, config)).numpy()


@pytest.fixture
def small_clusters(monkeypatch):
    monkeypatch.setattr(similarity, "EXACT_ITEMS", 0)
    monkeypatch.setattr(approximate, "CELL_ITEMS", 32)
    monkeypatch.setattr(approximate, "PROBES", 3)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_similarity_is_the_weighted_mean_of_two_cosines(share):
    vectors, rows, columns = made_up(100), np.array([7, 3, 7, 0]), np.arange(99, 0, -2)
    found = similarity_between(vectors, rows, columns, share)
    assert found.dtype == np.float32
    expected = dense_similarity(vectors, share)[np.ix_(rows, columns)]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("count, k", [(300, 5), (6, 10)])
def test_nearest_items_equal_a_full_sort(tiny, monkeypatch, count, k):
    monkeypatch.setattr(similarity, "BLOCK_SCORES", 20_000)
    vectors = made_up(count)
    full = dense_similarity(vectors, 0.5).clip(0) * (1 - np.eye(count))
    index, value = nearest_items(vectors, tiny(neighbours=k))
    assert (index.dtype, value.dtype) == (np.int32, np.float32)
    best = -np.sort(-np.pad(full, [(0, 0), (0, k)]), axis=1)[:, :k]
    np.testing.assert_allclose(value, best, atol=2e-5)
    np.testing.assert_allclose(value, np.take_along_axis(full, index, axis=1), atol=1e-6)


@pytest.mark.parametrize(
    "settings, loop, weak",
    [({}, 0, 0.6), ({"min_similarity": 0.7}, 0, 0), ({"self_loops": True}, 1, 0.6)],
)
def test_the_graph_by_hand(tiny, settings, loop, weak):
    bert = np.array([[1, 0], [0.6, 0.8], [0, 1], [-0.6, -0.8], [0, 0]], np.float32)
    vectors = TextVectors(bert, *fit_tfidf([""] * 5))
    expected = np.diag([loop] * 4 + [0.0])
    expected[0, 1] = expected[1, 0] = weak
    expected[1, 2] = expected[2, 1] = 0.8
    found = dense_graph(vectors, tiny(neighbours=1, bert_share=1, **settings))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("texts", [["", "", ""], ["one"], ["red", "", "blue"], ["?", "!"]])
def test_items_with_nothing_in_common_get_no_edges(tiny, texts):
    graph = similarity_graph(text_vectors(texts, tiny(encoder="none")), tiny())
    assert graph.shape == (len(texts), len(texts)) and len(graph.values) == 0


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("encoder", [{}, {"encoder": "none"}])
def test_ties_make_no_hubs(tiny, request, exact, encoder):
    if not exact:
        request.getfixturevalue("small_clusters")
    texts = ["Mobil"] * 600 + [f"Shell {'x' * 101}{number}" for number in range(300)]
    graph = dense_graph(text_vectors(texts, tiny(**encoder)), tiny())
    degrees = (graph > 0).sum(axis=1)
    assert degrees.min() >= 10 and degrees.max() <= 40
    assert not graph.diagonal().any()


def test_neighbours_are_cached_by_content_and_settings(tiny):
    for vectors, settings in [
        (made_up(30), {}),
        (made_up(30), {"min_similarity": 0.5}),
        (made_up(30), {"bert_share": 0.2}),
        (made_up(30), {"neighbours": 3}),
        (made_up(31), {}),
    ]:
        similarity_graph(vectors, tiny(**settings))
    assert len(list(tiny().cache_path.glob("neighbours/*"))) == 4


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_approximate_search_finds_most_neighbours_and_repeats(
    tiny, tmp_path, small_clusters, share
):
    vectors = made_up(1500)
    full = dense_similarity(vectors, share).clip(0) * (1 - np.eye(1500))
    index, value = nearest_items(vectors, tiny(bert_share=share))
    np.testing.assert_allclose(value, np.take_along_axis(full, index, axis=1), atol=1e-6)
    assert (value >= np.sort(full, axis=1)[:, [-10]] - 2e-5).mean() > 0.85
    assert all(len(set(row)) == 10 for row in index[value.all(axis=1)])
    again, _ = nearest_items(vectors, tiny(bert_share=share, cache_dir=tmp_path / "other"))
    np.testing.assert_array_equal(again, index)
