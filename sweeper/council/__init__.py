"""Questions put to the roster: a review of a diff, and a council on competing plans."""
