-- The debt of each team or person in CODEOWNERS, over all repositories.
SELECT
    owner, sum(proposals) AS proposals, sum(ready) AS ready, sum(lines_saved) AS lines_saved,
    list(repository ORDER BY lines_saved DESC, repository) AS repositories
FROM owners
GROUP BY owner
ORDER BY lines_saved DESC, owner
