import json
import runpy

import pytest

from plotrec.errors import InputError
from plotrec.pipeline.loading import load_settings
from plotrec.redaction import without_secrets
from support import ROOT

FLAGS = {"out": "o", "items.path": "i.csv"}


def test_assignments_override_flags_which_override_the_file(tmp_path):
    (tmp_path / "c.toml").write_text(
        'out = "file"\nseed = 3\ntop_k = 4\n[ratings]\npath = "r"\n[spark]\ndriver.cores = 2'
    )
    assignments = [
        "top_k=7",
        "ratings.kind=implicit",
        'vectors.spaces=["lda"]',
        "spark.speculation=true",
        "spark.speculation.quantile=0.9",
    ]
    settings = load_settings(tmp_path / "c.toml", FLAGS | {"ratings.path": None}, assignments)
    assert (settings.out, settings.seed, settings.top_k) == ("o", 3, 7)
    assert (settings.ratings.path, settings.ratings.kind, settings.vectors.chosen) == ("r", "implicit", ["lda"])
    assert settings.spark == {
        "spark.driver.cores": "2",
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.9",
    }


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("topk=5", "unknown setting topk; did you mean top_k"),
        ("vector.lda.topics=5", "unknown setting vector.lda.topics; did you mean vectors.lda.topics"),
        ("top_k=0", "top_k = 0"),
        ("top_k", "KEY=VALUE"),
        ("ratings=r.csv", "such as ratings.path"),
        ("text.language=klingon", "choose from .*english"),
        ('vectors.spaces=["nope"]', "no space 'nope'"),
        ('vectors.spaces=["als"]', "als needs --ratings"),
        ("items.encoding=nope", "unknown encoding"),
        ('vectors.spaces=["pretrained"]', "needs vectors.pretrained.path"),
        ("vectors.word2vec.metric=kl", "vectors.word2vec.metric"),
        ("model=best", "choose from .*slope_one"),
        ('evaluate.metrics=["ndcg"]', "no metric 'ndcg'; choose from .*ndcg@K"),
        ('evaluate.models=["svd", "svd"]', "svd twice"),
        ('evaluate.models=[{model="svd", set={rnak=2}}]', "unknown setting rnak; did you mean rank"),
        ('evaluate.models=[{model="svd", search={rank=[0]}}]', "rank = 0"),
        ('evaluate.models=[{model="svd", search={rank={low=1, high=9}}}]', "needs `samples`"),
        ("lists.path=l.csv", "needs --test"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, FLAGS, [assignment])


def test_credentials_are_not_recorded():
    settings = load_settings(None, FLAGS, ["spark.hadoop.fs.s3a.secret.key=hunter2"])
    assert "hunter2" not in json.dumps(settings.for_the_record())
    assert without_secrets("denied for hunter2", settings.spark) == "denied for ***"


@pytest.mark.parametrize("path", ["ftp://me:hunter2@host/i.csv", "wasbs://a@host/i.csv?sv=1&sig=hunter2"])
def test_a_path_with_a_credential_is_refused_without_showing_it(path):
    with pytest.raises(InputError, match="path: has a credential") as refusal:
        load_settings(None, FLAGS, [f"items.path={path}"])
    assert "hunter2" not in str(refusal.value) + without_secrets(path)


def test_the_date_fills_paths():
    settings = load_settings(None, FLAGS | {"date": "2020-03-04", "ratings.path": "r/{date:%Y/%m}/{date}-{a,b}.csv"})
    assert settings.ratings.path == "r/2020/03/2020-03-04-{a,b}.csv"


@pytest.mark.parametrize("config", sorted((ROOT / "conf").rglob("*.toml")), ids=lambda path: path.name)
def test_the_example_configs_load(config):
    if "plotrec[torch]" in config.read_text():
        pytest.importorskip("torch")
    assert load_settings(config, {"items.path": "i.csv", "ratings.path": "r.csv"}).out


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "scripts/settings_page.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text() == page + "\n", "run make docs"
