-- What the jury put off in the latest sweep, and why.
SELECT rank, id, out_of_budget, deferred, title
FROM backlog
WHERE deferred IS NOT NULL
ORDER BY rank
