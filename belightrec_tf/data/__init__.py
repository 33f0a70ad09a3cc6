"""Files and named sources to a dataset: ids, interactions, texts, filters and splits."""
