"""Matching pairs of texts."""
