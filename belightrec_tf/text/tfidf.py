"""Sublinear TF-IDF over the words of any script."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import regex
from scipy import sparse

UNSPACED = r"\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts whose words are not set apart by spaces, or carry their particles with them."""
UNSPACED_RUN = regex.compile(rf"[[{UNSPACED}]&&\w]+", regex.V1)
WORD = regex.compile(r"\w+")
SYMBOL = regex.compile(r"[\p{So}\p{Variation_Selector}]")
ACCENT = regex.compile(r"[\u0300-\u036f\p{Cf}]")


def terms(text: str) -> list[str]:
    """Words without case or accents. A lone letter counts only in a text with nothing longer.

    Chinese, Japanese and the like give each character and each pair of characters.

    >>> terms("A Café in 東京")
    ['cafe', 'in', '東', '京', '東京']
    """
    grams: list[str] = []
    if not text.isascii():
        text = unicodedata.normalize("NFKD", SYMBOL.sub(" ", text))
        text = unicodedata.normalize("NFC", ACCENT.sub("", text))
        for run in UNSPACED_RUN.findall(text):
            grams += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
        text = UNSPACED_RUN.sub(" ", text)
    words = WORD.findall(text.casefold())
    return [word for word in words if len(word) > 1] + grams or words


def fit_tfidf(texts: Sequence[str]) -> tuple[sparse.csr_array, tuple[str, ...], np.ndarray]:
    """Unit rows as `[texts, terms]`, the terms, and their inverse document frequencies."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if not any(map(terms, texts)):
        return sparse.csr_array((len(texts), 0), dtype=np.float32), (), np.zeros(0, np.float32)
    vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True, dtype=np.float32)
    rows = sparse.csr_array(vectorizer.fit_transform(texts))
    rows.sort_indices()
    return rows, tuple(vectorizer.get_feature_names_out()), vectorizer.idf_.astype(np.float32)


def query_tfidf(
    queries: Sequence[str], columns: Mapping[str, int], idf: np.ndarray
) -> sparse.csr_array:
    """What the fitted vectorizer would give, without its pass over the whole vocabulary."""
    found = [[columns[term] for term in terms(query) if term in columns] for query in queries]
    starts = np.cumsum([0, *map(len, found)])
    indices = np.array([column for row in found for column in row], np.int32)
    rows = sparse.csr_array(
        (np.ones(len(indices), np.float32), indices, starts), shape=(len(queries), len(idf))
    )
    rows.sum_duplicates()
    rows.data = (1 + np.log(rows.data)) * idf[rows.indices]
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows
