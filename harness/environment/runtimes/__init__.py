"""Supplies the programs that a project asks for: Python, Node, package managers, linters and other tools."""
