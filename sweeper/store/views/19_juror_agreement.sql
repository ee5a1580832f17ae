-- One row per pair of jurors. A pair that always agrees is one opinion paid for twice.
-- other_juror: The other seat.
-- same_family: Whether their models are of one family.
-- proposals: How many proposals both voted on, without abstaining.
-- agreed: On how many they gave the same verdict.
-- agreement_rate: agreed / proposals.
SELECT
    one.juror, other.juror AS other_juror, bool_or(one.family = other.family) AS same_family,
    count(*) AS proposals, count(*) FILTER (one.verdict = other.verdict) AS agreed,
    agreed / proposals AS agreement_rate
FROM votes one JOIN votes other ON one.proposal_id = other.proposal_id AND one.juror < other.juror
WHERE 'abstain' NOT IN (one.verdict, other.verdict)
GROUP BY one.juror, other.juror
ORDER BY ALL
