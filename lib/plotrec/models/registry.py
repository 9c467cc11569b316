"""The models by name: a new one is a module and a line here."""

from plotrec.models.explicit_als import ExplicitAls
from plotrec.models.implicit_als import ImplicitAls
from plotrec.options import Options


class ModelOptions(Options):
    implicit_als: ImplicitAls = ImplicitAls()
    explicit_als: ExplicitAls = ExplicitAls()
