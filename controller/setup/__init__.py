"""Getting a repository and a machine ready: `init`, `doctor` and `config`."""
