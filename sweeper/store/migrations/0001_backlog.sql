-- The backlog. Views are not migrated: they are made afresh from store/views.

CREATE TABLE runs (
    id INTEGER NOT NULL,
    command VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP
);
COMMENT ON TABLE runs IS 'One row per command that wrote to the database.';
COMMENT ON COLUMN runs.id IS 'Counts up from 1.';
COMMENT ON COLUMN runs.command IS 'Such as sweep, batch or dismiss.';
COMMENT ON COLUMN runs.started_at IS 'In UTC.';
COMMENT ON COLUMN runs.finished_at IS 'In UTC. Null if the command was cut short.';

CREATE TABLE sweeps (
    run_id INTEGER NOT NULL,
    root VARCHAR NOT NULL,
    root_commits VARCHAR[] NOT NULL,
    head VARCHAR,
    scope VARCHAR NOT NULL,
    kinds VARCHAR[] NOT NULL,
    jury_configured BOOLEAN NOT NULL,
    shallow BOOLEAN NOT NULL,
    python_files INTEGER NOT NULL,
    python_lines BIGINT NOT NULL
);
COMMENT ON TABLE sweeps IS 'One row per sweep: what it read.';
COMMENT ON COLUMN sweeps.run_id IS 'The run.';
COMMENT ON COLUMN sweeps.root IS 'Where the repository was.';
COMMENT ON COLUMN sweeps.root_commits IS 'The commits without parents, by which a repository is recognised. Empty if unknown.';
COMMENT ON COLUMN sweeps.head IS 'The commit that was checked out.';
COMMENT ON COLUMN sweeps.scope IS 'The folder or file that was asked for. Empty for the whole repository.';
COMMENT ON COLUMN sweeps.kinds IS 'The analyzers that ran.';
COMMENT ON COLUMN sweeps.jury_configured IS 'Whether patches wait for a ruling.';
COMMENT ON COLUMN sweeps.shallow IS 'Whether the clone was shallow, which hides churn.';
COMMENT ON COLUMN sweeps.python_files IS 'Python files scanned.';
COMMENT ON COLUMN sweeps.python_lines IS 'Lines in them.';

CREATE TABLE files (
    path VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    lines INTEGER NOT NULL,
    commits INTEGER NOT NULL,
    owners VARCHAR[] NOT NULL
);
COMMENT ON TABLE files IS 'One row per Python file of the latest sweep.';
COMMENT ON COLUMN files.path IS 'From the root, with /.';
COMMENT ON COLUMN files.role IS 'Such as production, test, generated or vendored.';
COMMENT ON COLUMN files.digest IS 'Of its bytes.';
COMMENT ON COLUMN files.lines IS 'Its length.';
COMMENT ON COLUMN files.commits IS 'Commits that touched it in the last year. 0 in a shallow clone.';
COMMENT ON COLUMN files.owners IS 'From CODEOWNERS. Looked up only for files that hold a finding.';

CREATE TABLE skipped_files (
    path VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);
COMMENT ON TABLE skipped_files IS 'One row per Python file that the latest sweep could not scan.';
COMMENT ON COLUMN skipped_files.path IS 'From the root, with /.';
COMMENT ON COLUMN skipped_files.reason IS 'Why it was skipped.';

CREATE TABLE findings (
    proposal_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    variant VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    why VARCHAR NOT NULL,
    evidence VARCHAR[] NOT NULL,
    estimated_lines INTEGER NOT NULL,
    strength DOUBLE NOT NULL,
    probable_bug BOOLEAN NOT NULL,
    declined VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    diff VARCHAR,
    patch_paths VARCHAR[],
    proven BOOLEAN NOT NULL,
    checked_run INTEGER NOT NULL,
    checked_digest VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL,
    record JSON NOT NULL
);
COMMENT ON TABLE findings IS 'One row per proposal ever made: what the analyzer said when it last saw it. The proposals view adds status and rank.';
COMMENT ON COLUMN findings.proposal_id IS 'The proposal.';
COMMENT ON COLUMN findings.kind IS 'The kind of debt, such as duplicate-function or dead-code.';
COMMENT ON COLUMN findings.variant IS 'The flavour within the kind, such as renamed or unreachable.';
COMMENT ON COLUMN findings.title IS 'The proposal in one line.';
COMMENT ON COLUMN findings.why IS 'Why it is debt.';
COMMENT ON COLUMN findings.evidence IS 'What the analyzer observed.';
COMMENT ON COLUMN findings.estimated_lines IS 'The lines that the analyzer expects to save.';
COMMENT ON COLUMN findings.strength IS 'Ranking factor up to 1: lower for looser likeness, tests, and names that outsiders may use.';
COMMENT ON COLUMN findings.probable_bug IS 'Whether the sites differ in a way that looks like a mistake.';
COMMENT ON COLUMN findings.declined IS 'Why no codemod wrote a patch. Empty if one did.';
COMMENT ON COLUMN findings.evidence_hash IS 'Changes when the code at any site does, which expires verdicts and approvals.';
COMMENT ON COLUMN findings.diff IS 'The patch that the codemod wrote.';
COMMENT ON COLUMN findings.patch_paths IS 'The files that it edits.';
COMMENT ON COLUMN findings.proven IS 'Whether that patch is so mechanical that a jury has nothing to add.';
COMMENT ON COLUMN findings.checked_run IS 'The run that stored the refutations and the diff check which still hold.';
COMMENT ON COLUMN findings.checked_digest IS 'Of the evidence hash and those results, so that they are stored only when they change.';
COMMENT ON COLUMN findings.fingerprint IS 'Of the whole finding, so that an unchanged one is not written again.';
COMMENT ON COLUMN findings.record IS 'The rest of the finding, for Sweeper to load. Its shape may change.';

CREATE TABLE sites (
    proposal_id VARCHAR NOT NULL,
    ordinal INTEGER NOT NULL,
    path VARCHAR NOT NULL,
    symbol VARCHAR NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    body_hash VARCHAR NOT NULL,
    code VARCHAR NOT NULL
);
COMMENT ON TABLE sites IS 'One row per place in the code that a proposal concerns, as last seen.';
COMMENT ON COLUMN sites.proposal_id IS 'The proposal.';
COMMENT ON COLUMN sites.ordinal IS 'Counts from 1. The first site is in the home file.';
COMMENT ON COLUMN sites.path IS 'From the root, with /.';
COMMENT ON COLUMN sites.symbol IS 'The name, qualified within its file. For a block, the enclosing function.';
COMMENT ON COLUMN sites.start_line IS 'The first line, counted from 1.';
COMMENT ON COLUMN sites.end_line IS 'The last line.';
COMMENT ON COLUMN sites.body_hash IS 'Of the text, blind to whitespace and position.';
COMMENT ON COLUMN sites.code IS 'The text. An analyzer''s site is cut to its first 120 lines.';

CREATE TABLE sightings (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    event VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL
);
COMMENT ON TABLE sightings IS 'One row each time a proposal appears, changes, goes or returns. A night without change adds none.';
COMMENT ON COLUMN sightings.run_id IS 'The run.';
COMMENT ON COLUMN sightings.proposal_id IS 'The proposal.';
COMMENT ON COLUMN sightings.event IS 'new, changed, gone or returned.';
COMMENT ON COLUMN sightings.evidence_hash IS 'The state of its code.';

CREATE TABLE gate_refutations (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    rule INTEGER NOT NULL,
    evidence VARCHAR NOT NULL
);
COMMENT ON TABLE gate_refutations IS 'One row per rule that the gate found a proposal to break. The refutations view adds the judge''s.';
COMMENT ON COLUMN gate_refutations.run_id IS 'The run.';
COMMENT ON COLUMN gate_refutations.proposal_id IS 'The proposal.';
COMMENT ON COLUMN gate_refutations.evidence_hash IS 'The state of its code.';
COMMENT ON COLUMN gate_refutations.rule IS 'The number of the non-negotiable.';
COMMENT ON COLUMN gate_refutations.evidence IS 'How it is broken.';

CREATE TABLE diff_checks (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    rule INTEGER,
    evidence VARCHAR,
    rules_checked INTEGER[] NOT NULL,
    rules_broken INTEGER[] NOT NULL,
    promised_lines INTEGER NOT NULL,
    actual_lines INTEGER NOT NULL,
    public_names_lost VARCHAR[] NOT NULL
);
COMMENT ON TABLE diff_checks IS 'One row per check of a real diff. A sweep adds one only when the code or the outcome changed.';
COMMENT ON COLUMN diff_checks.run_id IS 'The run.';
COMMENT ON COLUMN diff_checks.proposal_id IS 'The proposal.';
COMMENT ON COLUMN diff_checks.evidence_hash IS 'The state of its code.';
COMMENT ON COLUMN diff_checks.stage IS 'codemod or model for the patch as written; batch or tests for a branch.';
COMMENT ON COLUMN diff_checks.outcome IS 'passed or failed.';
COMMENT ON COLUMN diff_checks.rule IS 'The first rule broken.';
COMMENT ON COLUMN diff_checks.evidence IS 'How each broken rule is broken, one to a line.';
COMMENT ON COLUMN diff_checks.rules_checked IS 'The rules that were checked.';
COMMENT ON COLUMN diff_checks.rules_broken IS 'The rules that were broken.';
COMMENT ON COLUMN diff_checks.promised_lines IS 'The least that the patch had to remove.';
COMMENT ON COLUMN diff_checks.actual_lines IS 'Code lines that it removes, net.';
COMMENT ON COLUMN diff_checks.public_names_lost IS 'Each as path:symbol. Any of them makes the patch wait for a ruling or an approval.';

CREATE TABLE model_patches (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    diff VARCHAR NOT NULL,
    paths VARCHAR[] NOT NULL,
    digests VARCHAR[] NOT NULL,
    contents BLOB[] NOT NULL,
    diff_check JSON NOT NULL
);
COMMENT ON TABLE model_patches IS 'One row per patch that a model wrote.';
COMMENT ON COLUMN model_patches.run_id IS 'The run.';
COMMENT ON COLUMN model_patches.proposal_id IS 'The proposal.';
COMMENT ON COLUMN model_patches.evidence_hash IS 'The state of its code.';
COMMENT ON COLUMN model_patches.model IS 'The model.';
COMMENT ON COLUMN model_patches.diff IS 'The patch.';
COMMENT ON COLUMN model_patches.paths IS 'The files that it edits.';
COMMENT ON COLUMN model_patches.digests IS 'The digest of each before the edit; empty for a new file. The patch expires when one changes.';
COMMENT ON COLUMN model_patches.contents IS 'The bytes of each after the edit.';
COMMENT ON COLUMN model_patches.diff_check IS 'Its check, for Sweeper to load.';

CREATE TABLE decision_lines (
    line JSON NOT NULL
);
COMMENT ON TABLE decision_lines IS 'One row per line of the decisions file, as last read.';
COMMENT ON COLUMN decision_lines.line IS 'The decision.';

CREATE TABLE decisions (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    decision VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    evidence_hash VARCHAR,
    decided_by VARCHAR,
    decided_at TIMESTAMP,
    entry VARCHAR NOT NULL,
    family BOOLEAN NOT NULL
);
COMMENT ON TABLE decisions IS 'One row each time a person''s decision takes effect on a proposal. The latest holds.';
COMMENT ON COLUMN decisions.run_id IS 'The run that read or made it.';
COMMENT ON COLUMN decisions.proposal_id IS 'The proposal.';
COMMENT ON COLUMN decisions.decision IS 'dismiss, approve or reopen; withdrawn once its line has left the file.';
COMMENT ON COLUMN decisions.reason IS 'In the words of whoever decided.';
COMMENT ON COLUMN decisions.evidence_hash IS 'The code that was approved.';
COMMENT ON COLUMN decisions.decided_by IS 'Their name in git.';
COMMENT ON COLUMN decisions.decided_at IS 'In UTC.';
COMMENT ON COLUMN decisions.entry IS 'The line of the decisions file: an id, or kind:path for a family.';
COMMENT ON COLUMN decisions.family IS 'Whether it came with a whole family.';

CREATE TABLE tallies (
    run_id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    newness VARCHAR NOT NULL,
    proposals INTEGER NOT NULL,
    lines_saved BIGINT NOT NULL
);
COMMENT ON TABLE tallies IS 'One row per sweep, kind, status and newness, counted as the sweep ended. The trend is drawn from these.';
COMMENT ON COLUMN tallies.run_id IS 'The run.';
COMMENT ON COLUMN tallies.kind IS 'The kind of debt.';
COMMENT ON COLUMN tallies.status IS 'The status. Only those that went that night count as gone.';
COMMENT ON COLUMN tallies.newness IS 'new, persisting, returned or gone.';
COMMENT ON COLUMN tallies.proposals IS 'How many there were.';
COMMENT ON COLUMN tallies.lines_saved IS 'The lines that they would save.';
