"""Draws a comparison as SVG: a panel for each measure, and a dot with its interval for each system."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.contract_bench.reporting.report import MEASURES, SCRIPTED, Comparison

_PLOTTED = ("pass_at_1", "false_done", "tokens", "seconds")


def plot(comparison: Comparison) -> str:
    def limit(name: str) -> float:
        return max(1, *(row.measures[name].high for row in comparison.rows))

    templates = Environment(loader=PackageLoader("bench"), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template("intervals.svg").render(
        title=f"{comparison.model}. {SCRIPTED if comparison.scripted else 'Means with 95% intervals.'}",
        panels=[(name, MEASURES[name], limit(name)) for name in _PLOTTED],
        levels=comparison.by_difficulty(),
        lines=len(comparison.rows) + len(comparison.by_difficulty()),
    )
