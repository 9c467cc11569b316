"""The stages without an output: no lock, gate or Delta tables."""

from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import InputError
from plotrec.pipeline.attempt import ingest
from plotrec.pipeline.build import Build
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.stages import Stages
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.store.delta import public_rows
from plotrec.store.manifest import Manifest
from plotrec.store.release import Release
from plotrec.store.tables import OPTIONAL_TABLES, RESULT_TABLES


def scratch_for(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Workspace:
    """Under `cluster.work`; or on one machine, in the folder that Spark deletes when it stops."""
    context, cluster = spark.sparkContext, settings.cluster
    if not cluster.work and not str(context.master).startswith("local"):
        raise InputError("setting cluster.work is needed: a folder that the driver and every executor can reach")
    folder = Location.of(spark, cluster.work or Path(context._temp_dir).as_uri()) / f"plotrec-{run_id}"
    return Workspace(spark, folder, settings.seed, cluster.shards, cluster.port, progress)


def build_unpublished(
    spark: SparkSession, settings: Settings, summary: Summary, progress: Progress
) -> dict[str, DataFrame]:
    workspace = scratch_for(spark, settings, summary.run_id, progress)
    build, ungated = Build.in_work_area(workspace, summary), settings.gate.model_copy(update={"enabled": False})
    inputs = ingest(workspace, settings, summary, unused=("test", "lists"))
    Stages(build, settings.model_copy(update={"gate": ungated}), inputs).run()
    manifest = Manifest(summary.run_id, settings.for_the_record(), {}, {}, build.records)
    release, names = Release(workspace.folder, manifest), [*RESULT_TABLES, *filter(manifest.has, OPTIONAL_TABLES)]
    return {name: public_rows(spark, release, name, None) for name in names}
