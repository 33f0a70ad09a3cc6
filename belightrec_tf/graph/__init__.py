"""Normalised adjacency, and the one sparse product."""
