"""The commands that look inside the live release, without starting Spark."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plotrec.cli.flags import DEFAULT_OUT, Count, Out, Space
from plotrec.errors import InputError

_AsJson = Annotated[bool, Option("--json", help="Print JSON, for a program.")]
_REPORT_MARK = b"<title>plotrec "


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def similar(
    title: Annotated[
        str | None, Argument(help="A title, spelt roughly, with its year if several films share it.")
    ] = None,
    out: Out = DEFAULT_OUT,
    count: Count = 10,
    space: Annotated[
        str | None, Option(help="A space, such as word2vec, lda or als; or all.", show_default="hybrid")
    ] = None,
    text: Annotated[str | None, Option(metavar="PLOT", help="In place of a title: any plot, or a few words.")] = None,
    is_id: Annotated[bool, Option("--id", help="Take TITLE as an item_id.")] = False,
    is_word: Annotated[bool, Option("--word", help="Take TITLE as a word, and show the words nearest to it.")] = False,
    as_json: _AsJson = False,
) -> None:
    """Show the films nearest to one film, or to a text."""
    from plotrec.cli import listing
    from plotrec.query import lookups

    if (title is None) == (text is None):
        raise InputError("give either a title or --text")
    release = lookups.LiveRelease(out)
    if title is None:
        from plotrec.query.new_text import like_text

        rows = like_text(release, text or "", count, space)
        return _print_json(rows) if as_json else listing.print_list("Like that text", rows)
    if not is_word:
        found = lookups.similar(release, title, count, space, is_id)
        return _print_json(asdict(found)) if as_json else listing.print_similar(found)
    from plotrec.query.text_models import near_words

    stem, near = near_words(release, title, count, space)
    if as_json:
        return _print_json([{"word": word, "score": cosine} for word, cosine in near])
    listing.print_table([f"Near {stem}", "cosine"], [(word, f"{cosine:.3f}") for word, cosine in near])


def recommend(
    user: Annotated[str | None, Argument(help="A user_id.")] = None,
    out: Out = DEFAULT_OUT,
    count: Count = 10,
    likes: Annotated[
        list[str] | None, Option(metavar="TITLE", help="In place of a user: a film that a visitor likes; repeat it.")
    ] = None,
    is_id: Annotated[bool, Option("--id", help="Take each of --likes as an item_id.")] = False,
    as_json: _AsJson = False,
) -> None:
    """Show a user's recommendations, or a visitor's."""
    from plotrec.cli import listing
    from plotrec.query import lookups

    if (user is None) == (not likes):
        raise InputError("give either a user or --likes")
    release = lookups.LiveRelease(out)
    if user is not None:
        rows = lookups.recommendations(release, user, count)
        return _print_json(rows) if as_json else listing.print_recommendations(user, rows)
    from plotrec.query.visitors import for_likes

    found = (lookups.find_items(release, title, is_id)[0] for title in likes or [])
    rows = for_likes(release, liked := list({item["item_id"]: item for item in found}.values()), count)
    _print_json(rows) if as_json else listing.print_list(f"For one who likes {listing.names(liked)}", rows)


def topics(out: Out = DEFAULT_OUT, space: Space = None) -> None:
    """Show each topic's top words and coherence, and the numbers of topics that were tried."""
    from plotrec.cli.listing import print_table
    from plotrec.query import text_models

    found = text_models.topics(text_models.LiveRelease(out), space)
    rows = [
        (str(place), f"{share:.1%}", f"{score:.1f}", " ".join(words)) for place, share, score, words in found.topics
    ]
    print_table([f"{found.space} topic", "share", "coherence", "top words"], rows)
    if trials := [(str(n), f"{c:.1f}", f"{p:.1f}", "chosen" * (n == len(rows))) for n, c, p in found.trials]:
        print()
        print_table(["topics tried", "mean coherence", "held-out perplexity", ""], trials)


def export_words(
    file: Annotated[Path, Argument(help="A new file: binary if its name has .bin, and text otherwise.")],
    out: Out = DEFAULT_OUT,
    space: Space = None,
) -> None:
    """Write the word vectors in word2vec's format, which gensim reads."""
    from plotrec.query import text_models

    print(f"Wrote {text_models.export_words(text_models.LiveRelease(out), file, space):,} word vectors to {file}")


def report(
    run: Annotated[str | None, Argument(help="A run_id.", show_default="the newest run or evaluation")] = None,
    out: Out = DEFAULT_OUT,
    file: Annotated[Path, Option("--file", "-o", metavar="FILE", help="Where to write it.")] = Path("report.html"),
) -> None:
    """Write the HTML page of a run or an evaluation."""
    from plotrec.query import reports

    run, page = reports.report(out, run)
    try:
        if file.is_file() and file.stat().st_size and _REPORT_MARK not in file.read_bytes()[:1000]:
            raise InputError(f"{file}: exists, and is not one of plotrec's reports; name another with --file")
        file.write_bytes(page)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    print(f"Wrote the report of run {run} to {file}")
