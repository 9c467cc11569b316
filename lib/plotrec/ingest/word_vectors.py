"""Files of pretrained word vectors."""

import tempfile
from pathlib import Path

import numpy as np
from pyspark.sql import SparkSession

from plotrec.errors import InputError, MissingInputError
from plotrec.spark.files import Location


def read_word_vectors(spark: SparkSession, path: str, most: int) -> tuple[list[str], np.ndarray]:
    from gensim.models import KeyedVectors  # a second to import, which few runs need

    file = Location.of(spark, path)
    if not file.exists() or file.is_folder():
        raise MissingInputError(f"word vectors {path}: no such file")
    has_header = len(file.read_bytes(100).split(b"\n")[0].split()) == 2  # GloVe's files have none
    with tempfile.TemporaryDirectory() as scratch:
        local = file.local_copy(Path(scratch))
        try:
            read = KeyedVectors.load_word2vec_format(
                str(local), binary=".bin" in local.suffixes, no_header=not has_header, limit=most
            )
        except (ValueError, EOFError, TypeError) as error:
            raise InputError(f"word vectors {path}: is not in word2vec's or GloVe's format ({error})") from None
    if not np.isfinite(read.vectors).all():
        raise InputError(f"word vectors {path}: has a value that is not a number")
    return read.index_to_key, read.vectors
