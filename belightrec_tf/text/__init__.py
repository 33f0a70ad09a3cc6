"""Item texts to vectors, and vectors to the similarity graph B."""
