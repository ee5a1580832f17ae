- id: sweeper-check
  name: sweeper check
  description: Fails on a new copy of some code, and on code that the commit leaves unused.
  language: python
  entry: sweeper check
  args: [--base, HEAD]
  # Deleting a file, or editing a template, can leave Python code unused.
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
