# A Databricks job or notebook. It follows Databricks' documentation, and has not been run.
# It needs a cluster in dedicated access mode: shared and serverless ones have no SparkContext.
# Install plotrec's wheel with `pip install --no-deps` in an init script, and beside it the dependencies in
# pyproject.toml other than pyspark and delta-spark, which the runtime has.
from pyspark.sql import SparkSession

from plotrec import api

spark = SparkSession.active()
summary = api.publish(
    spark,
    "schema:recommender",  # a schema that has a location; or a folder
    items=spark.table("warehouse.films"),
    ratings=spark.table("warehouse.ratings"),
    settings={"gate.max_age_days": 2},
)
print(summary.status, summary.report)
