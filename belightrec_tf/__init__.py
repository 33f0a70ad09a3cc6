"""From a table of interactions and a table of item texts to recommendations."""
