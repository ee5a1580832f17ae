"""A second opinion on whether a change keeps behaviour, from the files before and after it alone.

It shares no code with the analyzers, so that it cannot share their blind spots.
"""
