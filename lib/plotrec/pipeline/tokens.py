"""The tokens stage: all texts and a new vocabulary, or only the plots that have changed since the live release."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import Stemmer
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import positions
from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.pipeline.build import Build, blocks_of
from plotrec.spark.tasks import run_numbered
from plotrec.store.shelf import Draft, Stored
from plotrec.text.corpus import Corpus, TextOptions, token_blocks, tokenise

TOKENS = "tokens"


@dataclass(frozen=True)
class Tokens:
    build: Build
    options: TextOptions
    inputs: Inputs

    @cached_property
    def recipe(self) -> str:
        stemming = Stemmer.version(), self.options.tokeniser().stop_words
        return self.build.recipe(logic(Tokens), self.options, stemming, self.inputs.fingerprints.get("corpus"))

    @cached_property
    def _plots(self) -> tuple[pa.Array, np.ndarray]:
        keys = self.inputs.catalogue.plot_keys
        return self.inputs.catalogue.ids.filter(keys != 0), keys[keys != 0]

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
        if corpus.token_count:
            stop_words = pa.array(corpus.tokeniser.stop_words, pa.string())
            draft.add_model("vocabulary", corpus.vocabulary | {"stop_words": stop_words})
        draft.save("vocabulary", corpus.vocabulary)
        draft.facts.update(
            counts={"terms": len(corpus.vocabulary["terms"]), "tokens": corpus.token_count}, changed=0, drift=0,
            text_count=corpus.text_count, fewest_texts=corpus.fewest_texts, origin=draft.folder.name,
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
        tokens, count = token_blocks(
            self.build.inside(draft, TOKENS), self._only(ids.filter(is_changed)), corpus.tokeniser
        )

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
        draft.save("vocabulary", corpus.vocabulary)
        for name in earlier.record.models:
            draft.add_model(name, earlier.model(name))
        return count

    def _only(self, ids: pa.Array) -> DataFrame:
        assert self.inputs.items
        plots, workspace = self.inputs.items.select("item_id", "plot"), self.build.workspace
        if len(ids) == len(self._plots[0]):
            return plots
        shipped = workspace.ship({"item_id": ids})
        wanted = run_numbered(workspace.spark, 1, lambda _: [pa.record_batch(shipped.load())], "item_id string")
        return plots.join(F.broadcast(wanted), "item_id", "left_semi")

    def corpus(self, stored: Stored) -> Corpus:
        """Of the texts that this stage tokenised."""
        facts, vocabulary, plots = stored.record.facts, stored.load("vocabulary"), stored.load("plots")
        return Corpus(
            blocks_of(stored, TOKENS), facts["text_count"], facts["fewest_texts"], self.options.tokeniser(), vocabulary,
            self.build.workspace.ship(vocabulary), self._only(plots["item_ids"].filter(plots["is_changed"])),
        )  # fmt: skip
