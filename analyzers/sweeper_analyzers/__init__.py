"""Pure analysis: bytes to facts, facts to candidates, candidates to rewrites."""
