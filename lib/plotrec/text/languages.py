"""Languages, and telling them apart. One goes by its Snowball name, or else by its ISO 639-1 code."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import Stemmer
import stopwordsiso

_CODES = """
    ar:arabic hy:armenian eu:basque ca:catalan zh:chinese cs:czech da:danish nl:dutch en:english eo:esperanto
    et:estonian fi:finnish fr:french de:german el:greek hi:hindi hu:hungarian id:indonesian ga:irish it:italian
    lt:lithuanian ne:nepali no:norwegian fa:persian pl:polish pt:portuguese ro:romanian ru:russian sr:serbian st:sesotho
    es:spanish sv:swedish ta:tamil tr:turkish uk:ukrainian yi:yiddish
"""
_NAMES = {code: code for code in stopwordsiso.langs()} | dict(pair.split(":") for pair in _CODES.split())
_VARIANTS = {"porter": "english", "dutch_porter": "dutch", "earlymodernenglish": "english"}
NAMES = sorted({*Stemmer.algorithms(), "chinese"})
TELLING_LENGTH = 300
"""The characters of a text that its language is told from."""
_SURE, _LEAST_SHARE, _FEWEST_SURE = 0.8, 0.05, 0.2


def language_named(given: str) -> str | None:
    """From a name or a code such as `pt-BR`, in any case."""
    given = given.strip().lower()
    return given if given in NAMES else _NAMES.get(re.split(r"[-_]", given)[0])


def usual_name(language: str) -> str:
    """Some have more than one stemmer."""
    return _VARIANTS.get(language, language)


def listed_stop_words(language: str) -> list[str]:
    return sorted(stopwordsiso.stopwords([code for code, name in _NAMES.items() if name == language]))


@cache
def _identifier(among: tuple[str, ...]) -> Any:
    from py3langid import langid

    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    identifier.set_languages([code for code in identifier.labels if _NAMES.get(code) in among])
    return identifier


def likeliest(texts: Iterable[str], among: Sequence[str]) -> list[tuple[str, float]]:
    """Each text's language, and the chance that this is right."""
    found = map(_identifier(tuple(among)).classify, (text[:TELLING_LENGTH] for text in texts))
    return [(_NAMES[code], chance) for code, chance in found]


def languages_of(sample: Sequence[str]) -> list[str]:
    """Those that a fair share of these texts is surely in, the commonest first. With no such sign, English."""
    sure = Counter(name for name, chance in likeliest(sample, sorted(_NAMES.values())) if chance >= _SURE)
    if sure.total() <= _FEWEST_SURE * len(sample):
        return ["english"]
    return [name for name, count in sure.most_common() if count >= _LEAST_SHARE * sure.total()] or ["english"]
