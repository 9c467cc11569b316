"""Paths on any Hadoop file system, as the driver sees them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from plotrec.errors import InputError


@dataclass(frozen=True)
class Location:
    spark: SparkSession
    uri: str

    @classmethod
    def of(cls, spark: SparkSession, path: str) -> "Location":
        """A path or URI as the user wrote it, made absolute."""
        given = cls(spark, str(Path(path).expanduser()) if path.startswith("~") else path)
        try:
            return cls(spark, given._system.makeQualified(given._path).toString())
        except Py4JJavaError as error:
            raise InputError(f"cannot use {path}: {error.java_exception.getMessage()}") from None

    def _new(self, name: str, argument: Any) -> Any:
        return getattr(self.spark.sparkContext._jvm, f"org.apache.hadoop.{name}")(argument)

    @cached_property
    def _path(self) -> Any:
        return self._new("fs.Path", self.uri)

    @cached_property
    def _system(self) -> Any:
        return self._path.getFileSystem(self.spark.sparkContext._jsc.hadoopConfiguration())

    def __truediv__(self, name: str) -> "Location":
        return Location(self.spark, f"{self.uri.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.uri.removeprefix("file:")

    @property
    def name(self) -> str:
        return self.uri.rsplit("/", 1)[-1]

    @property
    def literal(self) -> str:
        """The URI for Spark's readers, which take every path as a glob."""
        return re.sub(r"[][{}*?\\]", r"\\\g<0>", self.uri)

    def exists(self) -> bool:
        return self._system.exists(self._path)

    def is_folder(self) -> bool:
        return self._system.isDirectory(self._path)

    def size(self) -> int:
        """The bytes in this file or folder."""
        return self._system.getContentSummary(self._path).getLength()

    def _located(self, statuses: Any) -> list["Location"]:
        uris = sorted(status.getPath().toString() for status in statuses or [])
        return [Location(self.spark, uri) for uri in uris]

    def children(self) -> list["Location"]:
        return self._located(self._system.listStatus(self._path)) if self.is_folder() else []

    def matches(self) -> list["Location"]:
        """This path if it exists, else what it matches as a glob."""
        return [self] if self.exists() else self._located(self._system.globStatus(self._path))

    def delete(self) -> None:
        self._system.delete(self._path, True)

    def delete_if_empty(self) -> None:
        if self.is_folder() and not self.children():
            self._system.delete(self._path, False)

    def upload(self, file: Path) -> None:
        self._system.copyFromLocalFile(False, True, self._new("fs.Path", f"file://{file.resolve()}"), self._path)

    def local_copy(self, folder: Path) -> Path:
        """This file on the driver's disk: itself if it is there already, else a copy in `folder`."""
        if self.uri.startswith("file:"):
            return Path(self._path.toUri().getPath())
        self._system.copyToLocalFile(False, self._path, self._new("fs.Path", f"file://{folder / self.name}"), True)
        return folder / self.name

    def write_text(self, text: str) -> None:
        """Write a new file so that it appears whole or not at all."""
        partial = Location(self.spark, self.uri + ".partial")
        stream = self._system.create(partial._path, True)
        try:
            stream.write(text.encode())
        finally:
            stream.close()
        if not self._system.rename(partial._path, self._path):
            raise OSError(f"cannot write {self}")

    def read_bytes(self, most: int = 2**30) -> bytes:
        """The start of the file, unpacked if its name says that it is compressed."""
        codecs = self._new("io.compress.CompressionCodecFactory", self._system.getConf())
        stream = self._system.open(self._path)
        try:
            if codec := codecs.getCodec(self._path):
                stream = codec.createInputStream(stream)
            return bytes(stream.readNBytes(most))
        finally:
            stream.close()
