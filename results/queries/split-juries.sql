-- Proposals on which the jurors disagreed.
SELECT id, status, approvals, rejections, ruling, title
FROM proposals
WHERE approvals > 0 AND rejections > 0 AND status != 'gone'
ORDER BY priority DESC, id
