"""The cross-file view that analyzers work on: modules, resolved names, classes, imports and liveness."""
