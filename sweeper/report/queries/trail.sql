-- What the jury said of each proposal's code as it is now: every round and the ruling, or else the votes so far.
-- The implementer's latest attempt comes last.
WITH said AS (
    SELECT
        proposal_id, key::INTEGER AS place, value ->> 'speaker' AS who, value ->> 'verdict' AS verdict,
        value ->> 'text' AS words, outcome, reason
    FROM current_rulings, json_each(trail)
), steps AS (
    SELECT proposal_id, 0 AS place, juror AS who, verdict AS outcome, reason, rule
    FROM votes ANTI JOIN said USING (proposal_id)
    UNION ALL
    SELECT proposal_id, place, who, verdict, words, NULL FROM said WHERE (verdict, words) != (outcome, reason)
    UNION ALL
    SELECT proposal_id, NULL, if(judge = '', 'Ruling', 'Ruling by ' || judge), outcome, reason, rule FROM current_rulings
    UNION ALL
    SELECT proposal_id, NULL, 'Writer ' || model, outcome, reason, NULL
    FROM implementations
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1
)
SELECT proposal_id, who, outcome, concat('Rule ' || rule || ': ', reason) AS text
FROM steps
ORDER BY place NULLS LAST, who
