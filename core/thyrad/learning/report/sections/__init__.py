"""Each module yields one section's tables, figures and paragraphs."""
