"""The settings of text, and the reader that they and the plots call for."""

import math
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator
from pyspark.errors import IllegalArgumentException
from pyspark.ml.feature import StopWordsRemover
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.ingest.names import PLOT_LANGUAGE
from plotrec.ingest.word_lists import lines_of, synonym_groups
from plotrec.options import Options
from plotrec.text.languages import NAMES, TELLING_LENGTH, language_named, languages_of, listed_stop_words, usual_name
from plotrec.text.reader import Reader
from plotrec.text.spark_nlp import Engine, NlpOptions
from plotrec.text.tokens import Tokeniser

_SAMPLED_TEXTS, _MOST_NAMES = 300, 1000


def _stop_words(language: str) -> list[str]:
    try:
        return StopWordsRemover.loadDefaultStopWords(usual_name(language))
    except IllegalArgumentException:  # Spark's lists leave more of a story's words, but it has few languages
        return listed_stop_words(language)


class TextOptions(Options):
    language: str | None = None
    """The plots' [language](text.md#languages), by name or code. Unset: detected."""
    engine: Literal["builtin", "spark_nlp"] = "builtin"
    """What cuts plots into words and stems them. [Spark NLP](text.md#spark-nlp) needs an extra."""
    nlp: NlpOptions = NlpOptions()
    stem: bool = True
    """Reduce words to their stems."""
    stop_words: list[str] = []
    """Words to drop besides the language's own, exactly as spelt."""
    phrases: list[str] | str = []
    """[Phrases](text.md#your-own-words) to keep whole; or a file with one on each line, as for the next two."""
    noise_words: list[str] | str = []
    """Words and phrases to drop, in all their forms."""
    synonyms: list[str] | str = []
    """Groups such as `"film, movie, motion picture"`, each of which is read as its first."""
    min_texts: int = Field(2, ge=1)
    """Drop stems that are in fewer texts than this."""
    min_share: float = Field(0, ge=0, lt=1)
    """Drop stems that are in less than this share of the texts."""
    max_share: float = Field(0.5, gt=0, le=1)
    """Drop stems that are in more than this share of the texts, and in more than 20 of them."""
    max_terms: int = Field(200_000, ge=1, le=2_000_000)
    """Keep at most this many stems, the most frequent."""

    @field_validator("language")
    @classmethod
    def _is_known(cls, language: str | None) -> str | None:
        if language is not None and not language_named(language):
            raise ValueError(f"choose from {', '.join(NAMES)}")
        return language and language_named(language)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if (self.nlp.lemmas or self.nlp.pipeline) and not self.uses_nlp:
            raise ValueError('text.nlp needs text.engine = "spark_nlp"')
        if self.nlp.lemmas and self.nlp.pipeline:
            raise ValueError("give text.nlp.lemmas or text.nlp.pipeline, not both")
        return self

    @property
    def uses_nlp(self) -> bool:
        return self.engine == "spark_nlp"

    def start_engine(self, spark: SparkSession, reader: Reader) -> Engine | None:
        return Engine.start(spark, self.nlp, reader) if self.uses_nlp else None

    def fewest_texts(self, text_count: int) -> int:
        """That a term has to be in."""
        return max(math.ceil(self.min_share * text_count), self.min_texts)

    def dictionary(self, spark: SparkSession) -> list[tuple[str, str]]:
        phrases, noise = (lines_of(spark, f"text.{name}", getattr(self, name)) for name in ("phrases", "noise_words"))
        groups = synonym_groups(spark, "text.synonyms", self.synonyms)
        meanings = [(variant, group[0]) for group in groups for variant in group]
        silenced = {word.lower() for word in noise}
        entries = [*zip(phrases, phrases, strict=True), *meanings, *zip(noise, noise, strict=True)]
        return [(phrase, "" if meaning.lower() in silenced else meaning) for phrase, meaning in entries]

    def reader(self, plots: DataFrame) -> Reader:
        """For these rows of `plot`, and perhaps PLOT_LANGUAGE."""
        plots, named = plots.where(F.col("plot").isNotNull()), []
        if self.language:
            usual = [self.language]
        else:
            starts = plots.select(F.substring("plot", 1, TELLING_LENGTH).alias("start"))
            usual = languages_of([row[0] for row in starts.orderBy(F.xxhash64("start")).head(_SAMPLED_TEXTS)])
        if PLOT_LANGUAGE in plots.columns:
            counts = plots.groupBy(PLOT_LANGUAGE).count().orderBy(F.desc("count"), PLOT_LANGUAGE)
            named = sorted(filter(None, (language_named(row[0] or "") for row in counts.head(_MOST_NAMES))))
        dictionary, own = self.dictionary(plots.sparkSession), [word.lower() for word in self.stop_words]
        languages = dict.fromkeys(usual + named)
        stem = self.stem and not (self.nlp.lemmas or self.nlp.pipeline)
        return Reader([Tokeniser(name, _stop_words(name) + own, stem, dictionary) for name in languages], len(usual))
