"""Pretraining a base on plain text."""
