"""The spaces by name: a new text space is a module and a line here."""

from pydantic import field_validator

from plotrec.options import Options
from plotrec.vectors.btm import Btm
from plotrec.vectors.lda import Lda
from plotrec.vectors.lsi import Lsi
from plotrec.vectors.paragraph2vec import Paragraph2Vec
from plotrec.vectors.pretrained import Pretrained
from plotrec.vectors.tfidf import TfIdf, TfIdfWithNgrams
from plotrec.vectors.word2vec import Word2Vec

TASTE_SPACE = "als"


class VectorOptions(Options):
    spaces: list[str] | None = None
    """The spaces to publish neighbours for. Unset: `word2vec` and `lda` with plots, and `als` with ratings."""
    word2vec: Word2Vec = Word2Vec()
    pretrained: Pretrained = Pretrained()
    paragraph2vec: Paragraph2Vec = Paragraph2Vec()
    tfidf: TfIdf = TfIdf()
    tfidf_ngrams: TfIdfWithNgrams = TfIdfWithNgrams()
    lsi: Lsi = Lsi()
    lda: Lda = Lda()
    btm: Btm = Btm()

    @field_validator("spaces")
    @classmethod
    def _are_known(cls, spaces: list[str] | None) -> list[str] | None:
        return spaces and list(dict.fromkeys(map(known_space, spaces)))

    @property
    def chosen(self) -> list[str]:
        return ["word2vec", "lda", TASTE_SPACE] if self.spaces is None else self.spaces


TEXT_SPACES = [name for name in VectorOptions.model_fields if name != "spaces"]


def known_space(name: str) -> str:
    if name not in (known := [*TEXT_SPACES, TASTE_SPACE]):
        raise ValueError(f"there is no space {name!r}; choose from {', '.join(known)}")
    return name
