"""Trains the shipped model on TN5000: `python -m thyrad_plugins.bmode_malignancy.training`."""
