"""Proofreading files: finding them, their settings, their typos, and what is done about those."""
