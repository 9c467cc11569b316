"""What the two chained peers share."""

import argparse
import json
import re
import time
import tomllib
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import Stemmer

CONFIG = Path(__file__).parents[1] / "conf/like-for-like.toml"
WORD = re.compile(r"[^\W_][\w']*[^\W_]")
RUN_ID = "peer"


@cache
def stop_words() -> frozenset[str]:
    """Spark's English list, straight from its jar."""
    (file,) = Path(str(distribution("pyspark").locate_file("pyspark/jars"))).glob("spark-mllib_*.jar")
    with zipfile.ZipFile(file) as jar:
        return frozenset(jar.read("org/apache/spark/ml/feature/stopwords/english.txt").decode().split())


def stem_loop(texts: Sequence[str]) -> list[list[str]]:
    """The usual loop."""
    stem, stops = Stemmer.Stemmer("english").stemWords, stop_words()
    plain = (text.lower().replace("\u2019", "'") for text in texts)
    return [stem([word for word in WORD.findall(text) if word not in stops]) for text in plain]


class _Stems(dict[str, str]):
    def __missing__(self, chunk: str) -> str:
        self[chunk] = "".join(f"{stem} " for stem in stem_loop([chunk])[0])
        return self[chunk]


_remembered = _Stems()


def stem_lines(texts: Sequence[str]) -> list[str]:
    """The faster way, which stems each distinct word once. Every stem is followed by a space."""
    return ["".join(map(_remembered.__getitem__, text.split())) for text in texts]


class Chain:
    """A peer's arguments, settings and stage times. Stages have the names of plotrec's."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        for name in ("items", "ratings", "out", "summary"):
            parser.add_argument(f"--{name}", type=Path, required=True)
        parser.add_argument(
            "--ridge", type=float, default=100, help="for implicit; plotrec derives its own from the data"
        )
        self.given, settings = parser.parse_args(), tomllib.loads(CONFIG.read_text())
        self.k, self.text, self.als = settings["top_k"], settings["text"], settings["models"]["implicit_als"]
        self.word2vec, self.lda = settings["vectors"]["word2vec"], settings["vectors"]["lda"]
        self._stages: dict[str, dict[str, float]] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._stages[name] = {"seconds": time.perf_counter() - start}
        print(f"{name}: {self._stages[name]['seconds']:.1f} s", flush=True)

    def finish(self, terms: list[str], word_vectors: np.ndarray) -> None:
        (self.given.out / "terms.json").write_text(json.dumps(terms))
        np.save(self.given.out / "word_vectors.npy", word_vectors)
        self.given.summary.write_text(json.dumps({"stages": self._stages, "counts": {}}))
