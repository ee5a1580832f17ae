"""The loop for coding agents and people: hand out a task, take in its patch, and name drafts."""
