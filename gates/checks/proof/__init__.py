"""Judges a change by running old and new tests against old and new code, and by emptying the changed functions.

`rules` is the pure core. `change` splits a diff into code and test side, `functions` finds and empties functions, and
`runner` runs tests on trees that mix old and new files. docs/done.md states the rule.
"""
