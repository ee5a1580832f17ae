-- One row per juror and proposal: the latest opinion on the code as it is now.
-- path: The file whose docket held the proposal.
-- juror: The seat.
-- model: The model.
-- family: The family of the model.
-- verdict: approve, rework, reject, bug or abstain.
-- reason: In the words of the model.
-- rule: The number of the non-negotiable.
SELECT proposal_id, path, juror, model, family, verdict, reason, rule
FROM opinions SEMI JOIN findings USING (proposal_id, evidence_hash)
QUALIFY row_number() OVER (PARTITION BY proposal_id, juror ORDER BY opinions.rowid DESC) = 1
