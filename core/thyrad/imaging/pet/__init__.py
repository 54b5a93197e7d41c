"""PET series: SUV, the stack of slices round a lesion, and its measures."""
