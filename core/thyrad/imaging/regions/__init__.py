"""Segments, structures and drawings, read into one form before any image is opened."""
