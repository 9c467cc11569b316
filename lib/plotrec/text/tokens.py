"""Texts to stems, a block at a time. Each distinct word is cleaned and stemmed once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from plotrec.arrays import Arrays, offsets_of

_ADDRESS = r"(https?://|www\.).*"
_APOSTROPHES = r"[\x{2018}\x{2019}\x{02bc}`]"
_SEPARATORS = r"[^\pL\pM\pN']+"
_SHORTEST, _LONGEST = 2, 40


def _flatten(lists: pa.Array) -> tuple[np.ndarray, pa.DictionaryArray]:
    return offsets_of(pc.list_value_length(lists).to_numpy()), lists.flatten().dictionary_encode()


@dataclass(frozen=True)
class Tokeniser:
    language: str
    stop_words: tuple[str, ...]
    stem: bool = True

    def _stems(self, words: pa.Array) -> pa.Array:
        """Each word's stem, or null for a word that says nothing about a plot."""
        words = pc.utf8_trim(words, "'")
        length = pc.utf8_length(words).to_numpy()
        useless = (length < _SHORTEST) | (length > _LONGEST)
        useless |= pc.is_in(words, pa.array(self.stop_words, words.type)).to_numpy(zero_copy_only=False)
        if self.stem:
            words = pa.array(Stemmer.Stemmer(self.language, 0).stemWords(words.to_pylist()), pa.string())
        return pc.if_else(useless, None, words)

    def __call__(self, texts: pa.Array) -> Arrays:
        """Text n's stems are `terms[codes[offsets[n]:offsets[n + 1]]]`."""
        text_offsets, chunks = _flatten(pc.ascii_split_whitespace(texts.fill_null("")))
        cleaned = pc.utf8_lower(pc.utf8_normalize(chunks.dictionary, "NFKC"))
        cleaned = pc.replace_substring_regex(pc.replace_substring_regex(cleaned, _ADDRESS, ""), _APOSTROPHES, "'")
        chunk_offsets, words = _flatten(pc.split_pattern_regex(cleaned, _SEPARATORS))
        stems = self._stems(words.dictionary).dictionary_encode()

        stems_by_chunk = pa.LargeListArray.from_arrays(chunk_offsets, stems.indices.take(words.indices))
        useful = stems_by_chunk.values.is_valid().to_numpy(zero_copy_only=False)
        stems_by_chunk = pa.LargeListArray.from_arrays(
            offsets_of(useful)[chunk_offsets], stems_by_chunk.values.drop_null()
        )
        in_order = stems_by_chunk.take(chunks.indices)
        return {
            "terms": stems.dictionary.cast(pa.string()),
            "codes": in_order.values.to_numpy(),
            "offsets": in_order.offsets.to_numpy()[text_offsets],
        }
