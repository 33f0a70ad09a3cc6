"""Item-item weights, the scorer and the metrics."""
