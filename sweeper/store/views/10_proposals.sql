-- One row per proposal ever made, with its status and every factor of its priority.
-- id: Minted once, and kept while the code shifts, is reformatted or moves.
-- rank: The place in the backlog, where 1 is best. Null outside it.
-- kind: The kind of debt, such as duplicate-function or dead-code.
-- category: deletion, consolidation or simplification, as its analyzer declares.
-- status: The first that applies of gone, dismissed, in_pr, refuted, escalated, ready and open.
-- title: The proposal in one line.
-- home: The file of its first site, from the root.
-- line: Where its first site starts.
-- lines_saved: Net code lines: measured if a patch passed its check, else estimated.
-- priority: size_factor * churn * acceptance_rate * agreement * strength^5 / sqrt(files_touched).
-- newness: new, persisting, returned or gone, as of the latest sweep.
-- is_new: Whether it appeared or returned in the latest sweep.
-- owners: The CODEOWNERS of all its sites.
-- variant: The flavour within the kind, such as renamed or unreachable.
-- why: Why it is debt.
-- observations: What the analyzer observed.
-- probable_bug: Whether the analyzer, a juror or the judge thinks that the code is a mistake.
-- site_count: How many sites it has.
-- size_factor: log2(1 + max(1, lines_saved)).
-- commits: Commits in the last year to the busiest of its files.
-- churn: 1 + log2(1 + commits) / 4, or 1 for a deletion.
-- acceptance_rate: For its kind, (accepted + 2) / (accepted + dismissed + 4). A dismissed family counts once, and so does a closed pull request.
-- agreement: 1, and in a promoted file 0.25 more for each juror, and each family, after the first.
-- files_touched: The files that its patch edits, or else those that hold a site.
-- strength: The chance, up to 1, that a maintainer wants the change: 1 once a ruling has found the debt real, and until then the analyzer's estimate.
-- promoted: Whether two or more jurors, each on its own, raised proposals in its home file that are in the backlog. A vote is no flag.
-- flagged_by: How many jurors did.
-- flagged_by_families: How many model families they come from.
-- patch_model: The model that wrote the patch; submitted or named; or null for a codemod.
-- awaits_approval: Whether it is open, and `sweeper triage` asks about it.
-- declined: Why no codemod wrote a patch. Empty if one did.
-- shippable: Whether it is ready, or would be if it were not in a pull request.
-- refuted_by: gate or judge.
-- approvals: Jurors who approve of it.
-- rejections: Jurors who reject it, or its patch.
-- unreviewed: Whether it has no such ruling.
-- deferred: Why the jury left it unreviewed in the latest sweep.
-- out_of_budget: Whether that was for want of budget.
-- dismissed_because: The reason for dismissing it.
-- pr_url: Its latest pull request.
-- merged: Whether that or its local branch was merged, and the finding has not returned since.
-- first_run: The run that first saw it.
-- first_seen: When that was, in UTC.
-- gone_at: When a sweep found it gone, in UTC.
-- evidence_hash: Changes when the code at any site does, which expires verdicts and approvals.
WITH tonight AS (
    SELECT max(run_id) AS last_sweep FROM sweeps
), seen AS (
    SELECT
        proposal_id,
        min(run_id) AS first_run,
        min(started_at) AS first_seen,
        max(run_id) FILTER (event IN ('new', 'returned')) AS arrived_run,
        CASE WHEN arg_max(event, sightings.rowid) = 'gone' THEN max(started_at) END AS gone_at
    FROM sightings JOIN runs ON runs.id = run_id
    GROUP BY proposal_id
), placed AS (
    SELECT
        proposal_id,
        arg_min(path, ordinal) AS home,
        arg_min(start_line, ordinal) AS line,
        count(*) AS site_count,
        count(DISTINCT path) AS site_files,
        coalesce(max(commits), 0) AS commits,
        list_sort(list_distinct(flatten(list(owners)))) AS owners
    FROM sites LEFT JOIN files USING (path)
    GROUP BY proposal_id
), decided AS (
    SELECT proposal_id, arg_max(decision, rowid) AS decision FROM decisions GROUP BY proposal_id
), described AS (
    SELECT proposal_id, model AS patch_model, len(paths) AS patch_files, patch_digest, doubts, shown FROM patches
), ruled_bugs AS (
    SELECT proposal_id, bool_or(rulings.probable_bug) AS ruled_bug
    FROM rulings SEMI JOIN findings USING (proposal_id, evidence_hash)
    GROUP BY proposal_id
), voted AS (
    SELECT
        proposal_id,
        count(*) FILTER (verdict = 'approve') AS approvals,
        count(*) FILTER (verdict IN ('reject', 'rework')) AS rejections,
        bool_or(verdict = 'bug') AS voted_bug
    FROM votes
    GROUP BY proposal_id
), put_off AS (
    SELECT proposal_id, arg_max(reason, deferrals.rowid) AS deferral, bool_or(out_of_budget) AS unfunded
    FROM deferrals JOIN tonight ON run_id = last_sweep
    GROUP BY proposal_id
), pulled AS (
    SELECT proposal_id, state AS pr_state, url AS pr_url, run_id AS pr_run
    FROM pull_requests QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1
), merged_by_git AS (
    SELECT proposal_id, max(run_id) AS merge_run FROM merges GROUP BY proposal_id
), dismissed AS (
    SELECT proposal_id, reason AS dismissed_because, coalesce(family, proposal_id) AS dismissal FROM dismissals
), facts AS (
    SELECT
        * EXCLUDE (probable_bug, approvals, rejections, strength),
        CASE WHEN ruling IN ('upheld', 'rework') THEN 1 ELSE strength END AS strength,
        probable_bug OR coalesce(voted_bug, false) OR coalesce(ruled_bug, false) AS probable_bug,
        coalesce(approvals, 0) AS approvals,
        coalesce(rejections, 0) AS rejections,
        coalesce((pr_state = 'merged' AND pr_run >= arrived_run) OR merge_run >= arrived_run, false) AS merged,
        coalesce(actual_lines, estimated_lines) AS lines_saved,
        greatest(1, coalesce(patch_files, site_files)) AS files_touched
    FROM (
        SELECT proposal_id, kind, variant, title, why, evidence, estimated_lines, probable_bug, declined, evidence_hash,
            coalesce(category, 'simplification') AS category
        FROM findings LEFT JOIN kinds USING (kind)
    )
    CROSS JOIN tonight
    JOIN shipping USING (proposal_id)
    JOIN seen USING (proposal_id)
    JOIN placed USING (proposal_id)
    LEFT JOIN described USING (proposal_id)
    LEFT JOIN (SELECT proposal_id, actual_lines FROM patch_checks) USING (proposal_id)
    LEFT JOIN (SELECT proposal_id, url AS closed_url FROM closed_patches) USING (proposal_id)
    LEFT JOIN ruled_bugs USING (proposal_id)
    LEFT JOIN voted USING (proposal_id)
    LEFT JOIN put_off USING (proposal_id)
    LEFT JOIN pulled USING (proposal_id)
    LEFT JOIN merged_by_git USING (proposal_id)
    LEFT JOIN decided USING (proposal_id)
    LEFT JOIN dismissed USING (proposal_id)
), judged AS (
    SELECT
        *,
        CASE
            WHEN gate_refuted THEN 'gate'
            -- A person who overruled the judge is asked again about a new patch.
            WHEN ruling = 'refuted' AND NOT approved AND NOT approval_lapsed THEN 'judge'
        END AS refuted_by,
        CASE
            WHEN gone_at IS NOT NULL OR merged THEN 'gone'
            WHEN dismissal IS NOT NULL THEN 'dismissed'
            WHEN pr_state = 'open' THEN 'in_pr'
            WHEN refuted_by IS NOT NULL THEN 'refuted'
            WHEN ruling = 'escalated' AND NOT approved THEN 'escalated'
            WHEN held_by IS NULL THEN 'ready'
            ELSE 'open'
        END AS status,
        status NOT IN ('gone', 'dismissed', 'refuted') AS in_backlog
    FROM facts
), flags AS (
    SELECT
        home,
        count(DISTINCT juror) AS flagging_jurors,
        count(DISTINCT family) AS flagging_families
    FROM judged JOIN authors USING (proposal_id)
    WHERE in_backlog
    GROUP BY home
), rates AS (
    SELECT
        kind,
        count(*) FILTER (coalesce(dismissal, closed_url) IS NULL AND (decision = 'approve' OR merged)) AS accepted,
        (accepted + 2) / (accepted + count(DISTINCT coalesce(dismissal, closed_url)) + 4) AS acceptance_rate
    FROM judged
    GROUP BY kind
), scored AS (
    SELECT
        *,
        coalesce(flagging_jurors, 0)::INTEGER AS flagged_by,
        coalesce(flagging_families, 0)::INTEGER AS flagged_by_families,
        log2(1 + greatest(1, lines_saved)) AS size_factor,
        CASE WHEN category = 'deletion' THEN 1 ELSE 1 + log2(1 + commits) / 4 END AS churn,
        CASE WHEN flagged_by >= 2 THEN 1 + (flagged_by + greatest(1, flagged_by_families) - 2) / 4 ELSE 1 END AS agreement,
        size_factor * churn * acceptance_rate * agreement * strength^5 / sqrt(files_touched) AS priority
    FROM judged JOIN rates USING (kind) LEFT JOIN flags USING (home)
)
SELECT
    proposal_id AS id,
    CASE
        WHEN in_backlog THEN row_number() OVER (ORDER BY in_backlog DESC, priority DESC, home, line, proposal_id)
    END AS rank,
    kind, status, title, home, line, lines_saved, priority,
    CASE
        WHEN status = 'gone' THEN 'gone'
        WHEN first_run >= last_sweep THEN 'new'
        WHEN arrived_run >= last_sweep THEN 'returned'
        ELSE 'persisting'
    END AS newness,
    newness IN ('new', 'returned') AS is_new,
    owners, variant, why, evidence AS observations, probable_bug, site_count,
    size_factor, commits, churn, acceptance_rate, agreement, strength, files_touched,
    flagged_by >= 2 AS promoted, flagged_by, flagged_by_families,
    has_patch, check_passed, doubts, shown, proven, patch_model, patch_digest, needs_ruling, declined,
    held_by,
    held_by IS NULL AND in_backlog AS shippable,
    status = 'open' AND (
        held_by IN ('doubts', 'public-name', 'model-written', 'weak', 'new-name')
        OR (held_by IN ('objection', 'no-ruling') AND approval_lapsed)
    ) AS awaits_approval,
    refuted_by, approvals, rejections, ruling,
    ruling IS NULL AS unreviewed,
    CASE WHEN ruling IS NULL THEN deferral END AS deferred,
    ruling IS NULL AND coalesce(unfunded, false) AS out_of_budget,
    approved, approval_lapsed, dismissed_because, pr_url, merged, first_run, first_seen, gone_at, evidence_hash, category
FROM scored
