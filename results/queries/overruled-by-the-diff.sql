-- Patches that the judge upheld and a check then failed.
SELECT id, stage, rule, evidence, title
FROM backlog
JOIN diff_checks ON proposal_id = id AND diff_checks.evidence_hash = backlog.evidence_hash
WHERE ruling = 'upheld' AND NOT check_passed AND outcome = 'failed'
ORDER BY rank, run_id
