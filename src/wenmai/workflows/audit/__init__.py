"""Finding what is wrong with a file of labelled texts."""
