"""Writing a text from a text: titles and rewriting."""
