"""Pretrained encoders against other people's implementations."""

import json

import numpy as np
import pytest

from belightrec_tf.config import Config
from belightrec_tf.text.encoders.encoder import load_encoder
from belightrec_tf.text.encoders.fetching import hub_folder
from belightrec_tf.text.vectors import text_vectors

pytestmark = pytest.mark.real_model

TEXTS = [
    "A young wizard goes to school",
    "Crème brûlée à la Señora Müller",
    "ShineMax™ shampoo, 8½ oz",
    "Die Straße… und weiter",
    "no-break\xa0space, soft\xadhyphen and zero\u200bwidth",
    "ΟΔΥΣΣΕΑΣ in İstanbul",
    "東京の図書館 한국어 हिन्दी Война и мир",
    "“Quoted” — it’s €5 😀 ﬁne",
    "A very long blurb about dragons. " * 40,
]


@pytest.mark.parametrize("precision, cosine", [("float32", 0.999999), ("auto", 0.9999)])
def test_minilm_matches_the_onnx_build(precision, cosine):
    import onnxruntime
    from tokenizers import Tokenizer

    folder = hub_folder("Xenova/all-MiniLM-L6-v2", ["tokenizer.json", "onnx/model.onnx"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = None
    tokenizer = tokenizer.compile()
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    vectors = text_vectors(TEXTS, Config(encoder="minilm", encoder_precision=precision)).bert
    for text, vector in zip(TEXTS, vectors, strict=True):
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        expected = session.run(None, inputs)[0][0].mean(axis=0)
        assert vector @ expected / np.linalg.norm(expected) > cosine, text


def test_minilms_vectors_are_the_same_bits_in_any_batch():
    encoder = load_encoder(Config(encoder="minilm"))
    texts = [f"volume {number} " + "of tales " * (number % 5) for number in range(120)]

    def encoded(texts):
        batches = encoder.batches(encoder.tokenize(texts), "bfloat16")
        return {texts[row]: vector for batch in batches for row, vector in zip(*batch, strict=True)}

    together = encoded(texts)
    for text, vector in encoded(texts[::-7]).items():
        np.testing.assert_array_equal(vector, together[text])


def test_multilingual_matches_sentence_transformers(testdata):
    """The file holds `SentenceTransformer(name).encode(text, normalize_embeddings=True)`."""
    reference = json.loads((testdata / "multilingual_vectors.json").read_bytes())
    vectors = text_vectors(list(reference), Config(encoder="multilingual")).bert
    cosines = (vectors * np.array(list(reference.values()))).sum(axis=1)
    assert cosines.min() > 0.9999
