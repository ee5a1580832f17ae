"""Measures the gate, each juror and the panel against labelled proposals."""
