"""The report's figures: plain arrays in, an SVG data URL out."""
