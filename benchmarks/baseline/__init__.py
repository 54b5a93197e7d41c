"""What a competent engineer would write in a day from pynetdicom, PyRadiomics and highdicom."""
