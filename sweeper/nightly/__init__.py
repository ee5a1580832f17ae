"""The nightly job: fetch, sweep and report on one repository, or on a list of them."""
