"""The servers that hold pull requests: GitHub, Gitea, Forgejo and GitLab."""
