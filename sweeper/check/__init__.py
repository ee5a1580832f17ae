"""The debt that a change adds: what `sweeper check` and `sweep --fail-on new` fail on."""
