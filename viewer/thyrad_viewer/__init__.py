"""The nodule cards, the pages and the OHIF extension, as static files."""
