"""Texts in any mix of languages to stems. A release stores its reader, so that later texts are read in the same way."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plotrec.arrays import Arrays, offsets_of, owners
from plotrec.text.languages import language_named, likeliest
from plotrec.text.tokens import Tokeniser, as_block


def merged(parts: Sequence[tuple[np.ndarray, Arrays]], count: int) -> Arrays:
    """One block of `count` texts, from blocks and the texts that their runs belong to."""
    starts = offsets_of(np.array([len(block["terms"]) for _, block in parts]))
    texts = np.concatenate([rows[owners(block["offsets"])] for rows, block in parts])
    codes = np.concatenate([block["codes"] + start for (_, block), start in zip(parts, starts, strict=False)])
    terms = pa.concat_arrays([block["terms"] for _, block in parts])
    return as_block(offsets_of(np.bincount(texts, minlength=count)), codes[np.argsort(texts, kind="stable")], terms)


@dataclass(frozen=True)
class Reader:
    tokenisers: Sequence[Tokeniser]
    usual: int = 1
    """A text that names no language is in one of this many first ones."""

    def as_arrays(self) -> Arrays:
        return {"reader": pa.array([json.dumps(asdict(self))])}

    @classmethod
    def from_arrays(cls, content: Arrays) -> "Reader":
        stored = json.loads(content["reader"][0].as_py())
        return cls([Tokeniser(**own) for own in stored["tokenisers"]], stored["usual"])

    def _choices(self, texts: pa.Array, named: pa.Array | None) -> np.ndarray:
        numbers = {own.language: number for number, own in enumerate(self.tokenisers)}
        choices = np.full(len(texts), -1)
        if named is not None:
            names = named.fill_null("").dictionary_encode()
            known = [numbers.get(language_named(name) or "", -1) for name in names.dictionary.to_pylist()]
            choices = np.array(known, int)[names.indices.to_numpy()]
        if self.usual > 1:
            guesses = likeliest(texts.fill_null("").filter(choices < 0).to_pylist(), list(numbers)[: self.usual])
            choices[choices < 0] = [numbers[name] for name, _ in guesses]
        return np.maximum(choices, 0)

    def spellings(self, terms: pa.Array, texts: pa.Array) -> pa.Array:
        """Each term's commonest spelling in these texts, or else itself."""
        words = pa.concat_tables([own.spellings(texts) for own in self.tokenisers])
        words = words.sort_by([("count", "descending"), ("word", "ascending")]).combine_chunks()
        return pc.coalesce(words["word"].take(pc.index_in(terms, value_set=words["stem"])).combine_chunks(), terms)

    def __call__(self, texts: pa.Array, named: pa.Array | None = None) -> Arrays:
        """`named` has the texts' languages, as users write them."""
        if len(self.tokenisers) == 1:
            return self.tokenisers[0](texts)
        choices = self._choices(texts, named)
        rows = [np.flatnonzero(choices == number) for number in range(len(self.tokenisers))]
        return merged(
            [(own, read(texts.take(own))) for own, read in zip(rows, self.tokenisers, strict=True)], len(texts)
        )
