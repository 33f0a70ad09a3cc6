"""The paper's experiments: many trainings, compared in its tables and its figure."""
