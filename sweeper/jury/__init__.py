"""Independent jurors, a refuting judge, and the budget that every model call goes through."""
