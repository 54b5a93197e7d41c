"""The work behind `thyrad train`, `thyrad evaluate` and `thyrad models`.

Feature workers import this package, so it imports nothing itself.
"""
