"""Interfaces: extracting them from code, stating them in contracts, and holding one to the other."""

REGISTRY = ".maestro/contracts.yaml"
