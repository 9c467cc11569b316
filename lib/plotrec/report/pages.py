"""Filling a template. All that goes in is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value == round(value) else f"{value:.4f}"


def page(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("plotrec.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True,
        lstrip_blocks=True,
    )  # fmt: skip
    environment.filters["figure"] = figure
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(values)
