"""Input, output and racing drivers on moto, an S3-compatible server that this test starts."""

import os
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

import faults
from support import plotrec

SECRET = "a-made-up-secret-for-this-test"


@pytest.fixture
def address(monkeypatch):
    # Werkzeug and its base class both answer "Expect: 100-continue", and Amazon's client takes the second for an error.
    monkeypatch.setattr("werkzeug.serving.WSGIRequestHandler.handle_expect_100", lambda _: True)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


def test_two_drivers_race_and_a_rollback_follows(address, tmp_path):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET}
    (s3 := boto3.client("s3", endpoint_url=address, region_name="us-east-1", **keys)).create_bucket(Bucket="films")
    hadoop = {"endpoint": address, "endpoint.region": "us-east-1", "path.style.access": "true", "access.key": "test"}
    hadoop |= {
        "secret.key": SECRET,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    common = ["--out=s3a://films/out", f"--set=cluster.log={tmp_path}/spark.log"]
    common += [f"--set=spark.hadoop.fs.s3a.{name}={value}" for name, value in hadoop.items()]
    environment = os.environ | {name.upper(): value for name, value in keys.items()}
    environment |= {
        "AWS_ENDPOINT_URL": address,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def start(night):
        flags = [*common, *(f"--set={own}" for own in faults.QUICK), f"--date=2100-01-0{night}"]
        for name, path in faults.inputs(tmp_path, night).items():
            s3.upload_file(path, "films", f"in/2100-01-0{night}/{name}.csv")
            flags.append(f"--{name}=s3a://films/in/{{date}}/{name}.csv")
        command = [Path(sys.executable).with_name("plotrec"), "run", *flags]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)

    assert plotrec("jars", "--s3").returncode == 0
    printed = []
    for night in (1, 2):
        drivers = [start(night), start(night)]
        printed += [driver.communicate()[0] for driver in drivers]
        assert sorted(driver.returncode for driver in drivers) == [0, 4], printed
    result = plotrec("rollback", *common, env=environment)
    assert result.returncode == 0, result.stderr

    lines = plotrec("releases", "--out=s3a://films/out", env=environment).stdout.splitlines()
    assert [line.split("  ")[1] for line in lines[1:]] == ["rolled back", "live"]
    assert "Toy Story 2" in plotrec("similar", "Toy Story", "--out=s3a://films/out", env=environment).stdout
    names = [
        own["Key"] for page in s3.get_paginator("list_objects_v2").paginate(Bucket="films") for own in page["Contents"]
    ]
    stored = [s3.get_object(Bucket="films", Key=name)["Body"].read() for name in names]
    assert not any(
        SECRET.encode() in own for own in [*stored, "".join(printed).encode(), (tmp_path / "spark.log").read_bytes()]
    )
