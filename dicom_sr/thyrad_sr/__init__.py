"""Assessments to DICOM Structured Reports and back."""
