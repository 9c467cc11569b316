"""Keeping credentials out of messages and tables."""

import os
import re
from collections.abc import Mapping

_IN_ADDRESS = re.compile(
    r'(?<=://)[^/@\s"]*:[^@\s"]*(?=@)|(?<=[?&;])[\w-]*(?:sig|token|password|secret|credential|key)\w*=[^&;\s"]+', re.I
)
_SECRET_NAME = re.compile(r"secret|passw|token|(access|account|private|api)[._]?key|\.sas\.", re.I)
_SHORTEST = 6  # or a setting such as `true` would be struck from every message
_HIDDEN = "***"


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def has_credentials(address: str) -> bool:
    return "://" in address and bool(_IN_ADDRESS.search(address))


def without_secrets(text: str, settings: Mapping[str, str] | None = None) -> str:
    """Hides what addresses carry, and the values of these settings and of environment variables with secret names."""
    secrets = {value for name, value in {**os.environ, **(settings or {})}.items() if is_secret(name)}
    for secret in sorted((own for own in secrets if len(own) >= _SHORTEST), key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return _IN_ADDRESS.sub(_HIDDEN, text)
