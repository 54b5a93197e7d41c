"""Ultrasound images and clips: their scale, their mode, and the views of a region on them."""
