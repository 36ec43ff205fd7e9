"""Readers of labelled files and word lists into plain examples."""
