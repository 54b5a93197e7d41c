"""Laboratory results, by HL7 v2 over MLLP."""
