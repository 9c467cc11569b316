"""Users' phrases, noise words, synonyms and lemmas: given in the settings, or as a file."""

from pyspark.sql import SparkSession

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.encodings import survey
from plotrec.spark.files import Location

_LARGEST_FILE, _LONGEST_LINE = 8_000_000, 2000
_COMMAS = ",;\t\uff0c\u3001"


def lines_of(spark: SparkSession, setting: str, given: list[str] | str) -> list[str]:
    """Those that are not blank."""
    lines = given
    if isinstance(lines, str):
        file, label = Location.of(spark, lines), f"{setting} {lines}"
        if not file.exists() or file.is_folder():
            raise MissingInputError(f"{label}: no such file; to give the words themselves, write a list")
        if file.size() > _LARGEST_FILE:
            raise InputError(f"{label}: is larger than {_LARGEST_FILE:,} bytes")
        lines = [line.strip("\ufeff") for own, _ in survey(label, [file], None) for line in own.read()]
    if any(len(line) > _LONGEST_LINE for line in lines):
        raise InputError(f"setting {setting}: has a line of more than {_LONGEST_LINE:,} characters")
    return [line.strip() for line in lines if line.strip()]


def synonym_groups(spark: SparkSession, setting: str, given: list[str] | str) -> list[list[str]]:
    groups, commas = [], str.maketrans(dict.fromkeys(_COMMAS, ","))
    for line in lines_of(spark, setting, given):
        groups.append([word.strip() for word in line.translate(commas).split(",") if word.strip()])
        if len(groups[-1]) == 1:
            raise InputError(f"setting {setting}: {line[:80]!r} needs two or more words, with commas between them")
    return list(filter(None, groups))


def lemmas_of(spark: SparkSession, setting: str, path: str) -> dict[str, str]:
    """Each form's lemma."""
    lemmas: dict[str, str] = {}
    for line in lines_of(spark, setting, path):
        lemma, _, forms = (part.strip() for part in line.lower().partition("->"))
        if not (lemma and forms):
            raise InputError(f"setting {setting}: {line[:80]!r} is not of the form `lemma -> form form`")
        lemmas |= dict.fromkeys(forms.split(), lemma)
    return lemmas
