"""Runtime evidence: what coverage.py saw run, held against the findings of dead code."""
