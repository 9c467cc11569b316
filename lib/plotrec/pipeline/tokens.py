"""The tokens stage: all texts and a new vocabulary, or only the plots that have changed since the live release."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import positions
from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.opening import files_of
from plotrec.pipeline.build import Build, blocks_of
from plotrec.spark.driver import collect_table
from plotrec.spark.tasks import run_numbered
from plotrec.store.shelf import Draft, Stored
from plotrec.text.corpus import Corpus, plain_texts, token_blocks, tokenise
from plotrec.text.options import TextOptions
from plotrec.text.reader import Reader
from plotrec.text.spellings import SPELLINGS

TOKENS = "tokens"
_LIBRARIES = ["PyStemmer", "rjieba", "py3langid"]
_SPELT_FROM, _SPELT_LENGTH = 20_000, 2000


@dataclass(frozen=True)
class Tokens:
    build: Build
    options: TextOptions
    inputs: Inputs
    with_details: bool
    """A change to any column of an item counts as a change to its plot."""

    @cached_property
    def recipe(self) -> str:
        spark, options = self.build.workspace.spark, self.options
        files = [
            own[2:] for path in (options.nlp.lemmas, options.nlp.pipeline) if path for own in files_of(spark, path)
        ]
        given = options.dictionary(spark), files, self.inputs.fingerprints.get("corpus")
        versions = list(map(version, _LIBRARIES + ["spark-nlp"] * options.uses_nlp))
        return self.build.recipe(logic(Tokens), versions, options, self.with_details, given)

    @cached_property
    def _plots(self) -> tuple[pa.Array, np.ndarray]:
        catalogue = self.inputs.catalogue
        keys = catalogue.detail_keys if self.with_details else catalogue.plot_keys
        return catalogue.ids.filter(keys != 0), keys[keys != 0]

    def stage(self, earlier: Stored | None) -> Stored:
        """Its facts say what share of the plots has `changed` since its `origin`, a full build, and their `drift`."""
        catalogue = self.inputs.catalogue
        sources = catalogue.id_keys[catalogue.plot_keys != 0], self._plots[1]
        work = (lambda draft: self._fold_in(draft, earlier)) if earlier else self._of_all
        return self.build.stage(TOKENS, self.recipe, sources, work, earlier)

    def _save_plots(self, draft: Draft, is_changed: np.ndarray) -> None:
        draft.save("plots", {"item_ids": self._plots[0], "keys": self._plots[1], "is_changed": is_changed})

    def _of_all(self, draft: Draft) -> int:
        assert self.inputs.items
        corpus = tokenise(self.build.inside(draft, TOKENS), self.inputs.items, self.options, self.inputs.corpus)
        self.build.keep_blocks(draft, TOKENS, corpus.tokens)
        self._save_plots(draft, np.ones(len(self._plots[0]), bool))
        vocabulary, languages = corpus.vocabulary | corpus.reader.as_arrays(), corpus.reader.tokenisers
        if corpus.token_count:
            draft.add_model("vocabulary", vocabulary)
        draft.save("vocabulary", vocabulary)
        self.build.workspace.progress.note(f"plots are read as {', '.join(own.language for own in languages)}")
        draft.facts.update(
            counts={"terms": len(corpus.vocabulary["terms"]), "tokens": corpus.token_count}, changed=0, drift=0,
            text_count=corpus.text_count, origin=draft.folder.name,
        )  # fmt: skip
        return corpus.text_count

    def _fold_in(self, draft: Draft, earlier: Stored) -> int:
        (ids, keys), before, facts, corpus = (
            self._plots,
            earlier.load("plots"),
            earlier.record.facts,
            self.corpus(earlier),
        )
        rows = positions(ids, before["item_ids"])
        is_changed, removed = np.append(before["keys"], 0)[rows] != keys, len(before["keys"]) - np.sum(rows >= 0)
        changed = plain_texts(self._only(ids.filter(is_changed)))
        tokens, count = token_blocks(self.build.inside(draft, TOKENS), changed, self.options, corpus.reader)

        # Some words were always unknown: the rarest and the commonest. Drift is what comes on top of that.
        known_at_first, all_at_first = facts.get("tokens_at_first") or corpus.known_tokens()
        known, everything = replace(corpus, tokens=tokens).known_tokens()
        excess = max(0, everything * known_at_first / max(all_at_first, 1) - known)
        draft.facts.update(
            facts, tokens_at_first=(known_at_first, all_at_first), drift=facts["drift"] + excess / max(all_at_first, 1),
            changed=facts["changed"] + float(count + removed) / max(facts["text_count"], 1),
        )  # fmt: skip
        self.build.keep_blocks(draft, TOKENS, tokens)
        self._save_plots(draft, is_changed)
        draft.save("vocabulary", earlier.load("vocabulary"))
        for name in earlier.record.models:
            draft.add_model(name, earlier.model(name))
        return count

    def spell(self, tokens: Stored) -> None:
        """The `spellings` stage, from a sample of the plots. Like the vocabulary, it lasts until a full rebuild."""

        def find(draft: Draft) -> int:
            assert self.inputs.items
            vocabulary, every = tokens.load("vocabulary"), 1 + len(self._plots[0]) // _SPELT_FROM
            sample = self.inputs.items.where(F.pmod(F.xxhash64("item_id"), F.lit(every)) == 0)
            texts = collect_table(sample.select(F.substring("plot", 1, _SPELT_LENGTH).alias("plot")))["plot"]
            words = Reader.from_arrays(vocabulary).spellings(vocabulary["terms"], texts.combine_chunks())
            draft.add_model(SPELLINGS, {"terms": vocabulary["terms"], SPELLINGS: words})
            return len(words)

        self.build.stage(SPELLINGS, self.recipe, [tokens.record.facts["origin"]], find)

    def _only(self, ids: pa.Array) -> DataFrame:
        assert self.inputs.items
        plots, workspace = self.inputs.items, self.build.workspace
        if len(ids) == len(self._plots[0]):
            return plots
        shipped = workspace.ship({"item_id": ids})
        wanted = run_numbered(workspace.spark, 1, lambda _: [pa.record_batch(shipped.load())], "item_id string")
        return plots.join(F.broadcast(wanted), "item_id", "left_semi")

    def corpus(self, stored: Stored) -> Corpus:
        """Of the texts that this stage tokenised."""
        facts, vocabulary, plots = stored.record.facts, stored.load("vocabulary"), stored.load("plots")
        reader = Reader.from_arrays({"reader": vocabulary.pop("reader")})
        return Corpus(
            blocks_of(stored, TOKENS), facts["text_count"], self.options, reader, vocabulary,
            self.build.workspace.ship(vocabulary), self._only(plots["item_ids"].filter(plots["is_changed"])),
        )  # fmt: skip
