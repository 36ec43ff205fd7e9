"""Finding texts by meaning: the nearest rows of a table, and groups of near-duplicates."""
