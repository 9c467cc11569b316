"""The models by name: a new one is a module and a line here."""

from typing import Annotated

from pydantic import AfterValidator

from plotrec.models.blend.model import Blend
from plotrec.models.co_ratings import ItemKnn, SlopeOne, UserKnn
from plotrec.models.controls import Popularity, Random, UserMean
from plotrec.models.explicit_als import ExplicitAls
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.neural.baselines import Gmf, Mlp
from plotrec.models.neural.livr import Livr
from plotrec.models.social.bpr import Bpr, Sbpr
from plotrec.models.social.pmf import Pmf
from plotrec.models.social.sorec import SoRec
from plotrec.models.social.soreg import SoReg
from plotrec.models.social.tbpr import Tbpr
from plotrec.models.space_knn import SpaceKnn
from plotrec.models.svd import Svd
from plotrec.models.teccs import Teccs
from plotrec.models.teics import Teics
from plotrec.options import Options


class ModelOptions(Options):
    blend: Blend = Blend()
    implicit_als: ImplicitAls = ImplicitAls()
    explicit_als: ExplicitAls = ExplicitAls()
    svd: Svd = Svd()
    teccs: Teccs = Teccs()
    teics: Teics = Teics()
    space_knn: SpaceKnn = SpaceKnn()
    item_knn: ItemKnn = ItemKnn()
    user_knn: UserKnn = UserKnn()
    slope_one: SlopeOne = SlopeOne()
    pmf: Pmf = Pmf()
    sorec: SoRec = SoRec()
    soreg: SoReg = SoReg()
    bpr: Bpr = Bpr()
    sbpr: Sbpr = Sbpr()
    tbpr: Tbpr = Tbpr()
    gmf: Gmf = Gmf()
    mlp: Mlp = Mlp()
    livr: Livr = Livr()
    popularity: Popularity = Popularity()
    user_mean: UserMean = UserMean()
    random: Random = Random()


def _known(name: str) -> str:
    if name not in ModelOptions.model_fields:
        raise ValueError(f"there is no such model; choose from {', '.join(ModelOptions.model_fields)}")
    return name


ModelName = Annotated[str, AfterValidator(_known)]
