-- The proposals that are open, ready, escalated or in a pull request, best first.
FROM proposals WHERE rank IS NOT NULL ORDER BY rank
