"""The arithmetic that training and serving share. It takes NumPy arrays and PyTorch tensors alike."""

from collections.abc import Mapping
from typing import Any


def pooled(own: Any, members: Any, topics: Any) -> Any:
    """Pairwise pooling (Wang et al. 2017): the summed products of each two among a row's own and its topics' vectors.

    `members` has a 1 for each topic of each row.
    """
    summed = members @ topics
    return own * summed + (summed * summed - members @ (topics * topics)) / 2


def logits(weights: Mapping[str, Any], users: Any, items: Any) -> Any:
    """For rows of users and items side by side. With `from_users` they are concatenated, and else multiplied."""
    if "from_users" in weights:
        layer = (users @ weights["from_users"] + items @ weights["from_items"] + weights["joint_bias"]).clip(min=0)
    else:
        layer = users * items
    for depth in range(sum(name.startswith("hidden") for name in weights)):
        layer = (layer @ weights[f"hidden{depth}"] + weights[f"bias{depth}"]).clip(min=0)
    return layer @ weights["output"] + weights["output_bias"]
