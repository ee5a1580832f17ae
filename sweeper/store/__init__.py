"""The DuckDB file: what each night found, and what was decided about it."""
