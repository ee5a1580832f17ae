CREATE TABLE opinions (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    juror VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    family VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,
    said VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    rule INTEGER,
    answers JSON NOT NULL
);
COMMENT ON TABLE opinions IS 'One juror''s final vote on one proposal in one run. A failed call leaves no row.';
COMMENT ON COLUMN opinions.run_id IS 'The run that asked.';
COMMENT ON COLUMN opinions.proposal_id IS 'The proposal voted on.';
COMMENT ON COLUMN opinions.evidence_hash IS 'The state of the code that the juror saw.';
COMMENT ON COLUMN opinions.path IS 'The proposal''s home file.';
COMMENT ON COLUMN opinions.juror IS 'The seat''s name: its model and any persona.';
COMMENT ON COLUMN opinions.model IS 'The litellm model name.';
COMMENT ON COLUMN opinions.family IS 'The model''s family.';
COMMENT ON COLUMN opinions.verdict IS 'As counted: approve, reject, bug, or abstain, which includes a vote that no verified quote supports.';
COMMENT ON COLUMN opinions.said IS 'The verdict as the model gave it, before its quotes were checked.';
COMMENT ON COLUMN opinions.reason IS 'The juror''s own words.';
COMMENT ON COLUMN opinions.rule IS 'The rule that a verified objection cites.';
COMMENT ON COLUMN opinions.answers IS 'The checklist: each question, answer, quote, rule, and whether the quote was verified.';

CREATE TABLE rulings (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    judge VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    rule INTEGER,
    rounds INTEGER NOT NULL,
    trail JSON NOT NULL,
    saw_patch BOOLEAN DEFAULT true
);
COMMENT ON TABLE rulings IS 'The end of one proposal''s review. It holds until the code at a site changes.';
COMMENT ON COLUMN rulings.run_id IS 'The run that ruled.';
COMMENT ON COLUMN rulings.proposal_id IS 'The proposal ruled on.';
COMMENT ON COLUMN rulings.evidence_hash IS 'The state of the code that was ruled on.';
COMMENT ON COLUMN rulings.judge IS 'The judge''s model, or panel where the votes alone decided.';
COMMENT ON COLUMN rulings.outcome IS 'upheld, refuted, or escalated to a human.';
COMMENT ON COLUMN rulings.reason IS 'Why.';
COMMENT ON COLUMN rulings.rule IS 'The rule that a refutation cites.';
COMMENT ON COLUMN rulings.rounds IS 'Rounds of follow-up questions to the panel: 0, 1 or 2.';
COMMENT ON COLUMN rulings.trail IS 'Everything said, in order: each step''s round, speaker, verdict and text.';
COMMENT ON COLUMN rulings.saw_patch IS 'Whether there was a diff to see. If not, a codemod''s later patch is reviewed afresh.';

CREATE TABLE deferrals (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    out_of_budget BOOLEAN NOT NULL DEFAULT false
);
COMMENT ON TABLE deferrals IS 'The latest run that left a proposal unreviewed.';
COMMENT ON COLUMN deferrals.run_id IS 'The run that left it.';
COMMENT ON COLUMN deferrals.proposal_id IS 'The proposal left.';
COMMENT ON COLUMN deferrals.stage IS 'The stage that could not finish.';
COMMENT ON COLUMN deferrals.reason IS 'Why, such as a spent budget or no quorum.';
COMMENT ON COLUMN deferrals.out_of_budget IS 'Whether the budget was the cause, which puts it first next time.';

CREATE TABLE calls (
    run_id INTEGER NOT NULL,
    stage VARCHAR NOT NULL,
    seat VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    path VARCHAR,
    request_hash VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    cached BOOLEAN NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    charged_tokens BIGINT NOT NULL,
    cost_usd DOUBLE,
    detail VARCHAR
);
COMMENT ON TABLE calls IS 'One request to a model, or one reply taken from the cache. Each retry has its own row.';
COMMENT ON COLUMN calls.run_id IS 'The run that called.';
COMMENT ON COLUMN calls.stage IS 'jury, judge, explore, implementer, council or calibration.';
COMMENT ON COLUMN calls.seat IS 'The seat''s name.';
COMMENT ON COLUMN calls.model IS 'The litellm model name.';
COMMENT ON COLUMN calls.path IS 'The file that the call was about, or the first of several.';
COMMENT ON COLUMN calls.request_hash IS 'The digest of the whole request, which keys the reply cache.';
COMMENT ON COLUMN calls.outcome IS 'ok, malformed, cut-off, refused, rate-limited, unreachable, denied, invalid, too-large or lost.';
COMMENT ON COLUMN calls.cached IS 'Whether the reply came from the cache, at no cost.';
COMMENT ON COLUMN calls.input_tokens IS 'As the provider reported, or 0 if it reported none or was not called.';
COMMENT ON COLUMN calls.output_tokens IS 'The same for output, reasoning included.';
COMMENT ON COLUMN calls.charged_tokens IS 'Taken from the budget: the reported use, or the whole reservation where that is unknown.';
COMMENT ON COLUMN calls.cost_usd IS 'The charge at list prices, or NULL for a model with no known price.';
COMMENT ON COLUMN calls.detail IS 'What went wrong, with credentials masked.';

CREATE TABLE authors (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    juror VARCHAR NOT NULL
);
COMMENT ON TABLE authors IS 'The juror who raised a semantic proposal, and so has no vote on it.';
COMMENT ON COLUMN authors.run_id IS 'The run in which it was raised.';
COMMENT ON COLUMN authors.proposal_id IS 'The proposal raised.';
COMMENT ON COLUMN authors.juror IS 'The seat''s name.';

CREATE TABLE readings (
    run_id INTEGER NOT NULL,
    snapshot_digest VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    file_digest VARCHAR NOT NULL,
    juror VARCHAR NOT NULL
);
COMMENT ON TABLE readings IS 'A high-churn file that a juror has searched for debt. It is not read again until it changes.';
COMMENT ON COLUMN readings.run_id IS 'The run that read it.';
COMMENT ON COLUMN readings.snapshot_digest IS 'The state of the whole repository. Each state is explored once.';
COMMENT ON COLUMN readings.path IS 'The file read.';
COMMENT ON COLUMN readings.file_digest IS 'The digest of its content.';
COMMENT ON COLUMN readings.juror IS 'The seat that read it.';
