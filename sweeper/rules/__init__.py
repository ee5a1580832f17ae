"""The non-negotiables as code: the gate for proposals, the diff check for patches."""
