"""The published tables and the names of what is stored beside them."""

from plotrec.errors import InputError

FORMAT_VERSION = 2
PRIVATE_FOLDER = "_plotrec"
MODEL_FILE = "arrays.arrow"
SCHEMA_PREFIX = "schema:"
REPORTS = "reports"
"""The folder for those of evaluations, and of runs that were stopped before they built a release."""
SOURCES = ("model", "content", "user_mean", "popularity")
"""Of a recommendation or a prediction: an item's basis, then the source for an unknown user."""

RESULT_TABLES = {
    "neighbours": "item_id string, space string, metric string, rank int, neighbour_id string, score float",
    "recommendations": "user_id string, rank int, item_id string, score float, source string",
    "predictions": "user_id string, item_id string, prediction double, source string",
    "item_vectors": "item_id string, space string, vector array<float>, indices array<int>",
    "items": "item_id string, title string, year int, genres string, director string, cast string, tags string, "
    "rating_count long",
    "popular": "rank int, item_id string, score float",
}
"""Each holds one run, whose `run_id` is a further column."""

OPTIONAL_TABLES = {
    "neighbour_reasons": "item_id string, space string, neighbour_id string, words string",
    "recommendation_reasons": "user_id string, item_id string, liked_id string, share float",
    "user_lists": "user_id string, item_ids array<string>, scores array<float>",
}
"""Like those, from the first release that has them."""
RELEASE_TABLES = RESULT_TABLES | OPTIONAL_TABLES

LOG_TABLES = {
    "releases": "run_id string, published_at timestamp, format_version int, settings string, "
    "input_fingerprints map<string, string>, metrics map<string, double>, models map<string, string>, "
    "table_versions map<string, long>",
    "runs": "run_id string, started_at timestamp, finished_at timestamp, status string, reason string, "
    "retry_may_help boolean, summary string",
    "evaluations": "run_id string, evaluated_at timestamp, split string, among string, model string, settings string, "
    "segment string, metric string, value double, low double, high double, behind_best boolean, count long",
    "rejected": "run_id string, rejected_at timestamp, input string, file string, reason string, record string",
}
"""Runs add rows to these."""


def report_path(run_id: str, is_release: bool) -> str:
    """Inside the private folder."""
    return f"releases/{run_id}/report.html" if is_release else f"{REPORTS}/{run_id}.html"


def require_known_format(found: int, where: object) -> None:
    if found > FORMAT_VERSION:
        raise InputError(
            f"{where} has format version {found}; this plotrec knows up to {FORMAT_VERSION}, so upgrade it"
        )
