"""The only way out of a sandbox: a proxy that lets through the hosts and ports that are listed."""
