"""The base of every settings class."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """Settings that refuse unknown names. The docstring under a field is its documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)
