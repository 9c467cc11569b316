"""Print docs/settings.md from the settings classes."""

import json

from plotrec.options import all_fields
from plotrec.pipeline.settings import Settings

INTRODUCTION = """\
# Settings

`make docs` writes this page from the code.

A setting comes from the TOML file, then from a flag, then from `--set KEY=VALUE`; the last wins. `--items PATH` is
`items.path`, and likewise the other inputs. Relative paths start at the working folder.

`ratings`, `events`, `links`, `corpus`, `pairs`, `candidates`, `deny`, `exclusions`, `users`, `test` and `lists` have
the settings of `items` too.

| Setting | Default | Meaning |
|---|---|---|"""


def page() -> str:
    lines, fields = [INTRODUCTION], dict(all_fields(Settings))
    for name, field in fields.items():
        group, _, member = name.partition(".")
        if group != "items" and f"items.{member}" in fields:
            continue
        default = "needed" if field.is_required() else "" if field.default is None else f"`{json.dumps(field.default)}`"
        meaning = " ".join((field.description or "").split()).replace("|", r"\|")
        lines.append(f"| `{name}` | {default} | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
