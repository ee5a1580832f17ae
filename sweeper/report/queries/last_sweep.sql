SELECT root, head, scope, started_at, python_files, python_lines, uncommitted_files
FROM sweeps JOIN runs ON runs.id = run_id
ORDER BY run_id DESC
LIMIT 1
