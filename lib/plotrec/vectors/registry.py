"""The spaces by name: a new text space is a module and a line here."""

from collections.abc import Collection
from typing import Literal

from pydantic import field_validator

from plotrec.options import Options
from plotrec.vectors.btm import Btm
from plotrec.vectors.cnn import Cnn
from plotrec.vectors.encoder import Encoder
from plotrec.vectors.film_lda import FilmLda
from plotrec.vectors.hybrid import Hybrid
from plotrec.vectors.lda import Lda
from plotrec.vectors.lsi import Lsi
from plotrec.vectors.paragraph2vec import Paragraph2Vec
from plotrec.vectors.pretrained import Pretrained
from plotrec.vectors.tfidf import TfIdf, TfIdfWithNgrams
from plotrec.vectors.topics import TopicModel
from plotrec.vectors.word2vec import Word2Vec

TASTE_SPACE, HYBRID_SPACE, CNN_SPACE = "als", "hybrid", "cnn"
TopicSpace = Literal["lda", "film_lda", "btm"]


class VectorOptions(Options):
    spaces: list[str] | None = None
    """The spaces to publish neighbours for. Unset: `hybrid`, with plots `word2vec` and `lda`, with ratings `als`."""
    word2vec: Word2Vec = Word2Vec()
    pretrained: Pretrained = Pretrained()
    paragraph2vec: Paragraph2Vec = Paragraph2Vec()
    tfidf: TfIdf = TfIdf()
    tfidf_ngrams: TfIdfWithNgrams = TfIdfWithNgrams()
    lsi: Lsi = Lsi()
    lda: Lda = Lda()
    film_lda: FilmLda = FilmLda()
    btm: Btm = Btm()
    cnn: Cnn = Cnn()
    encoder: Encoder = Encoder()
    hybrid: Hybrid = Hybrid()

    @field_validator("spaces")
    @classmethod
    def _are_known(cls, spaces: list[str] | None) -> list[str] | None:
        return spaces and [known_space(name, TASTE_SPACE, HYBRID_SPACE) for name in dict.fromkeys(spaces)]

    @property
    def chosen(self) -> list[str]:
        return ["word2vec", "lda", TASTE_SPACE, HYBRID_SPACE] if self.spaces is None else self.spaces

    def evidence(self, computed: Collection[str]) -> dict[str, str]:
        """For each chosen space of text, the one that says what its neighbours share: its own topics, or TF-IDF."""
        texts = (name for name in self.chosen if name != TASTE_SPACE)
        sources = {name: name if isinstance(getattr(self, name), TopicModel) else "tfidf" for name in texts}
        return {name: source for name, source in sources.items() if source in computed}

    def with_foundations(self, names: list[str]) -> list[str]:
        """The text spaces among these, each after any that it builds on."""
        texts = [name for name in names if name in TEXT_SPACES]
        return list(dict.fromkeys(own for name in texts for own in [*getattr(self, name).builds_on, name]))


TEXT_SPACES = [name for name in VectorOptions.model_fields if name not in ("spaces", HYBRID_SPACE)]


def known_space(name: str, *besides_text: str) -> str:
    if name not in (known := [*TEXT_SPACES, *besides_text]):
        raise ValueError(f"there is no space {name!r}; choose from {', '.join(known)}")
    return name
