"""The optional libraries."""

from importlib.util import find_spec

from plotrec.errors import InputError

_MODULES = {"torch": "torch", "encoder": "sentence_transformers", "nlp": "sparknlp", "gensim": "gensim"}


def is_installed(extra: str | None) -> bool:
    return not extra or bool(find_spec(_MODULES[extra]))


def require_extra(subject: str, extra: str | None) -> None:
    if not is_installed(extra):
        fix = "run scripts/build_gensim.sh with this Python" if extra == "gensim" else f"pip install 'plotrec[{extra}]'"
        raise InputError(f"{subject} needs an extra: {fix}")
