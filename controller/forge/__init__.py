"""Issues and pull requests on GitHub, Gitea and Forgejo. Only the command that the user ran holds the token."""
