"""Giving a text one label or several."""
