"""What codemods share: exact edits of source text. Importing these modules imports libcst."""
