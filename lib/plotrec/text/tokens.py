"""Texts of one language to stems, a block at a time. Each distinct word is cleaned and stemmed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from plotrec.arrays import Arrays, offsets_of, positions
from plotrec.text.phrases import find_phrases

_ADDRESS = r"(https?://|www\.)[^\p{Han}]*"
_APOSTROPHES = r"[\x{2018}\x{2019}\x{02bc}`]"
_SEPARATORS = r"[^\pL\pM\pN']+"
_SHORTEST, _LONGEST = 2, 40


def _flatten(lists: pa.Array) -> tuple[np.ndarray, pa.DictionaryArray]:
    return offsets_of(pc.list_value_length(lists).to_numpy()), lists.flatten().dictionary_encode()


def _segmented(chunks: pa.Array, known: Sequence[str]) -> pa.Array:
    """With spaces between Chinese words, whatever language is around them."""
    if not pc.any(is_chinese := pc.match_substring_regex(chunks, r"\p{Han}")).as_py():
        return chunks
    import rjieba

    jieba = rjieba.Jieba() if known else rjieba
    for word in known:
        jieba.add_word(word, None, None)
    spaced = [" ".join(jieba.cut(chunk)) for chunk in chunks.filter(is_chinese).to_pylist()]
    return pc.replace_with_mask(chunks, is_chinese, pa.array(spaced, chunks.type))


def _lists(offsets: np.ndarray, values: pa.Array) -> pa.LargeListArray:
    """Without the nulls."""
    is_kept = values.is_valid().to_numpy(zero_copy_only=False)
    return pa.LargeListArray.from_arrays(offsets_of(is_kept)[offsets], values.drop_null())


def as_block(offsets: np.ndarray, codes: np.ndarray, terms: pa.Array) -> Arrays:
    """Text n's stems are `terms[codes[offsets[n]:offsets[n + 1]]]`. Those given may repeat; nulls are dropped."""
    distinct = terms.cast(pa.string()).dictionary_encode()
    lists = _lists(offsets, distinct.indices.take(codes))
    return {"terms": distinct.dictionary, "codes": lists.values.to_numpy(), "offsets": lists.offsets.to_numpy()}


class _Split(NamedTuple):
    """Texts are runs of chunks, which is what spaces part, and each distinct chunk is a run of numbers into `words`."""

    text_offsets: np.ndarray
    chunks: pa.Array
    chunk_words: pa.LargeListArray
    words: pa.Array

    def in_order(self, by_chunk: pa.LargeListArray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's run of its chunks' numbers."""
        lists = by_chunk.take(self.chunks)
        return lists.offsets.to_numpy()[self.text_offsets], lists.values.to_numpy()


@dataclass(frozen=True)
class Tokeniser:
    language: str
    stop_words: Sequence[str]
    stem: bool = True
    dictionary: Sequence[tuple[str, str]] = ()
    """Words or phrases, each with what it stands for: itself, another, or nothing. Of two alike, the later counts."""
    is_split: bool = False
    """Another engine has parted the words, so punctuation within one stays."""

    def _stems(self, words: pa.Array) -> pa.Array:
        if not self.stem or self.language not in Stemmer.algorithms():
            return words.cast(pa.string())
        return pa.array(Stemmer.Stemmer(self.language, 0).stemWords(words.to_pylist()), pa.string())

    def _is_useless(self, words: pa.Array) -> np.ndarray:
        length = pc.utf8_length(words).to_numpy()
        is_listed = pc.is_in(words, pa.array(self.stop_words, words.type)).to_numpy(zero_copy_only=False)
        return (length < _SHORTEST) | (length > _LONGEST) | is_listed

    def _split(self, texts: pa.Array) -> _Split:
        text_offsets, chunks = _flatten(pc.ascii_split_whitespace(texts.fill_null("")))
        cleaned = pc.utf8_lower(pc.utf8_normalize(chunks.dictionary, "NFKC"))
        cleaned = pc.replace_substring_regex(pc.replace_substring_regex(cleaned, _ADDRESS, ""), _APOSTROPHES, "'")
        cleaned = _segmented(cleaned, [phrase.lower() for phrase, _ in self.dictionary])
        chunk_offsets, found = _flatten(pc.split_pattern_regex(cleaned, " " if self.is_split else _SEPARATORS))
        words = pc.utf8_trim(found.dictionary, "'")
        numbers = pa.array(np.arange(len(words), dtype=np.int32), mask=pc.utf8_length(words).to_numpy() == 0)
        return _Split(text_offsets, chunks.indices, _lists(chunk_offsets, numbers.take(found.indices)), words)

    def spellings(self, texts: pa.Array) -> pa.Table:
        """Each `word` of these texts, with its `stem` and its `count`."""
        split = self._split(texts)
        counts = np.bincount(split.in_order(split.chunk_words)[1], minlength=len(split.words))
        return pa.table({"word": split.words.cast(pa.string()), "stem": self._stems(split.words), "count": counts})

    def _entries(self, stems: pa.Array) -> tuple[list[list[int]], list[str | None]]:
        """The dictionary's phrases that could be among these stems, as numbers into them, and the term for each."""
        split = self._split(pa.array([text for entry in self.dictionary for text in entry], pa.string()))
        offsets, codes = split.in_order(split.chunk_words)
        own, spelt = self._stems(split.words).take(codes), split.words.take(codes).to_pylist()
        numbers, own, runs = positions(own, stems).tolist(), own.to_pylist(), list(map(slice, offsets, offsets[1:]))
        phrases, terms = [], []
        for phrase, meaning in zip(runs[::2], runs[1::2], strict=True):
            if min(numbers[phrase], default=-1) >= 0:
                phrases.append(numbers[phrase])
                terms.append("_".join((spelt if len(own[meaning]) > 1 else own)[meaning]) or None)
        return phrases, terms

    def __call__(self, texts: pa.Array) -> Arrays:
        stems = self._stems((split := self._split(texts)).words)
        terms, by_chunk = pc.if_else(self._is_useless(split.words), None, stems), split.chunk_words
        if not self.dictionary:
            distinct = terms.dictionary_encode()
            offsets, codes = split.in_order(_lists(by_chunk.offsets.to_numpy(), distinct.indices.take(by_chunk.values)))
            return {"terms": distinct.dictionary, "codes": codes, "offsets": offsets}

        # Phrases are matched by stems, so that an entry covers its other forms, and with the stop words still in.
        (offsets, codes), distinct = split.in_order(by_chunk), stems.dictionary_encode()
        phrases, meanings = self._entries(distinct.dictionary)
        found, is_inside = find_phrases(offsets, distinct.indices.to_numpy()[codes], phrases)
        codes = np.where(is_inside, len(terms), np.where(found >= 0, len(terms) + 1 + found, codes))
        return as_block(offsets, codes, pa.concat_arrays([terms, pa.array([None, *meanings], pa.string())]))
