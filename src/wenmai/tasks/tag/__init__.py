"""Tagging: the entities or words of a text, as labelled spans."""
