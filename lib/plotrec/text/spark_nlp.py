"""Spark NLP as the text engine. It rewrites each plot as its tokens with spaces between, which a reader then counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from py4j.protocol import Py4JJavaError
from pydantic import Field
from pyspark.errors import PySparkException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.word_lists import lemmas_of
from plotrec.options import Options
from plotrec.spark.driver import driver_frame
from plotrec.spark.files import Location
from plotrec.spark.session import require_class
from plotrec.text.reader import Reader
from plotrec.text.tokens import Tokeniser

_WORD = r"[\pL\pM\pN]+"
_ROW = "plotrec_row"


class NlpOptions(Options):
    lemmas: str | None = Field(None, min_length=1)
    """A file of lines such as `go -> went gone`. With it, Spark NLP's lemmatiser takes the stemmer's place."""
    pipeline: str | None = Field(None, min_length=1)
    """The folder of your own saved `PipelineModel`, which takes the place of all the engine's steps."""


def _saved(spark: SparkSession, path: str) -> PipelineModel:
    if not Location.of(spark, path).is_folder():
        raise MissingInputError(f"text.nlp.pipeline {path}: no such folder")
    try:
        model = PipelineModel.load(path)
    except (Py4JJavaError, PySparkException, KeyError, NotImplementedError) as error:
        fault = "is not a fitted and saved PipelineModel"
        if "NoClassDefFoundError" in str(error):
            fault = "needs more jars: give spark-submit Spark NLP's own --packages"
        raise InputError(f"text.nlp.pipeline {path}: {fault}") from error
    if not model.stages or not model.stages[0].hasParam("inputCol"):
        raise InputError(f"text.nlp.pipeline {path}: has to start with a DocumentAssembler")
    return model


def _lemmatiser(spark: SparkSession, path: str) -> Any:
    """The file is read here, so that it may have any encoding and a line of another form is named."""
    from sparknlp.annotator import LemmatizerModel

    lemmatiser = LemmatizerModel()
    scala = spark.sparkContext._jvm.org.apache.spark.api.python.PythonUtils  # type: ignore[union-attr]
    lemmatiser._java_obj.setLemmaDict(scala.toScalaMap(lemmas_of(spark, "text.nlp.lemmas", path)))
    return lemmatiser


def _assembled(spark: SparkSession, english: Tokeniser | None, lemmas: str | None) -> PipelineModel:
    from sparknlp.annotator import Normalizer, Stemmer, StopWordsCleaner, Tokenizer
    from sparknlp.base import DocumentAssembler

    steps = [Tokenizer().setTargetPattern(_WORD), Normalizer().setLowercase(True).setCleanupPatterns([r"\p{C}"])]
    if english:
        steps.append(StopWordsCleaner().setStopWords(list(english.stop_words)))
    if lemmas:
        steps.append(_lemmatiser(spark, lemmas))
    elif english and english.stem:
        steps.append(Stemmer())
    stages = [DocumentAssembler().setInputCol("text").setOutputCol("step0")]
    stages += [step.setInputCols(f"step{at}").setOutputCol(f"step{at + 1}") for at, step in enumerate(steps)]
    return Pipeline(stages=stages).fit(driver_frame(spark, [], "text string"))


@dataclass(frozen=True)
class Engine:
    spark: SparkSession
    options: NlpOptions
    model: PipelineModel
    does_english: bool
    """Spark NLP's stemmer knows no other language, so any other's stop words and stems are left to the reader."""

    @classmethod
    def start(cls, spark: SparkSession, options: NlpOptions, reader: Reader) -> "Engine":
        require_class(spark, "com.johnsnowlabs.nlp.DocumentAssembler", "Spark NLP's", '--jars "$(plotrec jars --nlp)"')
        import sparknlp.annotator  # noqa: F401  # a saved pipeline names its classes by modules that this sets up

        english = reader.tokenisers[0] if [own.language for own in reader.tokenisers] == ["english"] else None
        model = _saved(spark, options.pipeline) if options.pipeline else _assembled(spark, english, options.lemmas)
        return cls(spark, options, model, english is not None)

    def rewrite(self, texts: DataFrame) -> DataFrame:
        """The same rows with another `plot`. The tokens are the last column that the pipeline makes."""
        given = F.col("plot").alias(self.model.stages[0].getOrDefault("inputCol"))
        found = self.model.transform(texts.select(F.struct("*").alias(_ROW), given))
        tokens, kind = found[found.columns[-1]], found.dtypes[-1][1]
        if kind.startswith("array<struct<annotatorType"):
            tokens = tokens["result"]
        elif kind != "array<string>":
            raise InputError(f"text.nlp.pipeline {self.options.pipeline}: its last stage has to give tokens")
        joined = F.array_join(F.transform(tokens, lambda token: F.regexp_replace(token, r"\s+", "_")), " ")
        return found.select(F.col(_ROW).withField("plot", joined).alias(_ROW)).select(f"{_ROW}.*")

    def rewritten(self, texts: Sequence[str]) -> list[str]:
        rows = self.rewrite(driver_frame(self.spark, list(enumerate(texts)), "place int, plot string")).collect()
        return [text for _, text in sorted(rows)]

    def remainder(self, reader: Reader) -> Reader:
        """What is left to do to rewritten texts."""
        entries = self.rewritten([text for entry in reader.tokenisers[0].dictionary for text in entry])
        changes: dict[str, Any] = {"dictionary": list(zip(entries[::2], entries[1::2], strict=True)), "is_split": True}
        if self.options.pipeline or self.does_english:
            changes |= {"stop_words": (), "stem": False}
        return replace(reader, tokenisers=[replace(own, **changes) for own in reader.tokenisers])
