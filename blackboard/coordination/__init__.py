"""How processes share the work: the agenda, leases, locks, presence and subscriptions."""
