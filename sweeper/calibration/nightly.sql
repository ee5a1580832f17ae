-- The proposals that appear or change in an average sweep. The first finds the whole backlog, so it is left out.
SELECT count(proposal_id) / nullif(count(DISTINCT sweeps.run_id), 0) AS items
FROM sweeps
LEFT JOIN sightings ON sightings.run_id = sweeps.run_id AND event != 'gone'
WHERE sweeps.run_id > (SELECT min(run_id) FROM sweeps)
