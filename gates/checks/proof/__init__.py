"""Judges a change by running old and new tests against old and new code, and by emptying the changed functions.

`rules` is the pure core. `change` parts a diff into its sides, `functions` finds and empties functions, and `runner`
runs tests on the trees in between. docs/done.md states the rule.
"""
