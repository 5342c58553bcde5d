"""Simulated overhead thermal frames of tankhouses, for blind tests of the fault detector.

Shares no code with the detector. Whoever tunes the detector must not read kinds.py, nor look
at the held part. All temperatures are assumptions, not measurements.
"""
