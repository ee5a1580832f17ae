"""Sweeper finds Python code to consolidate or delete, and proves its patches."""
