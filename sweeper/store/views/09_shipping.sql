-- The shipping policy: one row per proposal, with its facts and the first thing that holds its patch back.
-- upheld: Whether the jury said yes to this patch.
-- held_by: Why the patch may not ship, or null if it may: gate, no-patch, failed-check, dismissal, closed-pr, unverified, objection, doubts, public-name, model-written, weak, new-name or no-ruling.
-- needs_ruling: Whether it takes a ruling or an approval even without a jury: it has doubts, removes a public name, is weak, adds a name, or a model wrote it.
SELECT
    *,
    -- A model's patch is stored only once its own review upholds it, and may replace one that was sent back.
    coalesce(ruling = 'upheld' OR (ruling = 'rework' AND by_model), false) AS upheld,
    CASE
        -- No approval lifts these.
        WHEN gate_refuted THEN 'gate'
        WHEN NOT has_patch THEN 'no-patch'
        WHEN NOT check_passed THEN 'failed-check'
        WHEN is_protected THEN 'dismissal'
        WHEN was_closed THEN 'closed-pr'
        WHEN NOT is_verified THEN 'unverified'
        WHEN approved THEN NULL
        -- Only a person lifts these, unless the judge answers each doubt about a removal.
        WHEN ruling IS NOT NULL AND NOT upheld THEN 'objection'
        WHEN has_doubts AND NOT (only_removes AND upheld AND doubts_answered) THEN 'doubts'
        WHEN upheld THEN NULL
        -- A person or a jury lifts these.
        WHEN loses_public_names THEN 'public-name'
        WHEN by_model THEN 'model-written'
        WHEN strength < 0.5 THEN 'weak'
        WHEN adds_names THEN 'new-name'
        WHEN jury_configured AND NOT proven THEN 'no-ruling'
    END AS held_by,
    has_doubts OR loses_public_names OR by_model OR strength < 0.5 OR adds_names AS needs_ruling
FROM shipping_facts
