"""The spaces by name: a new text space is a module and a line here."""

from pydantic import field_validator

from plotrec.options import Options
from plotrec.vectors.lda import Lda
from plotrec.vectors.space import TextSpace
from plotrec.vectors.word2vec import Word2Vec

TASTE_SPACE = "als"


class VectorOptions(Options):
    spaces: list[str] | None = None
    """The spaces to publish neighbours for. Unset: `word2vec` and `lda` with plots, and `als` with ratings."""
    word2vec: Word2Vec = Word2Vec()
    lda: Lda = Lda()

    @field_validator("spaces")
    @classmethod
    def _are_known(cls, spaces: list[str] | None) -> list[str] | None:
        known = [*(name for name in cls.model_fields if name != "spaces"), TASTE_SPACE]
        for space in spaces or []:
            if space not in known:
                raise ValueError(f"there is no space {space!r}; choose from {', '.join(known)}")
        return spaces

    @property
    def chosen(self) -> list[str]:
        return ["word2vec", "lda", TASTE_SPACE] if self.spaces is None else self.spaces

    @property
    def text_spaces(self) -> dict[str, TextSpace]:
        return {name: getattr(self, name) for name in self.chosen if name != TASTE_SPACE}
