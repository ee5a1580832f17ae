"""The semantic model: what a running program can observe, and which changes it could therefore notice."""
