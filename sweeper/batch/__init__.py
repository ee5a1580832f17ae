"""Ready patches become small branches that merge in any order, and then pull requests."""
