"""Paths on any Hadoop file system, as the driver sees them."""

import re
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from plotrec.errors import InputError

_CONDITIONAL_PUT = "fs.option.create.conditional.overwrite"


class Entry(NamedTuple):
    location: "Location"
    is_folder: bool
    size: int
    modified: float
    """In seconds, by the file system's own clock."""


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

    @property
    def _on_disk(self) -> Path | None:
        return Path(self._path.toUri().getPath()) if self.uri.startswith("file:") else None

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

    def _located(self, status: Any) -> "Location":
        return Location(self.spark, status.getPath().toString())

    def _entries(self, statuses: Any) -> list[Entry]:
        entries = [
            Entry(self._located(own), own.isDirectory(), own.getLen(), own.getModificationTime() / 1000)
            for own in statuses or []
        ]
        return sorted(entries, key=lambda entry: entry.location.uri)

    def _listing(self) -> Any:
        return self._system.listStatus(self._path) if self.is_folder() else []

    def entries(self) -> list[Entry]:
        return self._entries(self._listing())

    def children(self) -> list["Location"]:
        return sorted(map(self._located, self._listing()), key=lambda child: child.uri)

    def matches(self) -> list[Entry]:
        """This path if it exists, else what it matches as a glob."""
        if self.exists():
            return [self._entries([self._system.getFileStatus(self._path)])[0]._replace(location=self)]
        return self._entries(self._system.globStatus(self._path))

    def delete(self) -> None:
        self._system.delete(self._path, True)

    def delete_if_empty(self) -> None:
        if self.is_folder() and not self.children():
            self._system.delete(self._path, False)

    def upload(self, file: Path) -> None:
        self._system.copyFromLocalFile(False, True, self._new("fs.Path", f"file://{file.resolve()}"), self._path)

    def local_copy(self, folder: Path) -> Path:
        """This file on the driver's disk: itself if it is there already, else a copy in `folder`."""
        if self._on_disk:
            return self._on_disk
        self._system.copyToLocalFile(False, self._path, self._new("fs.Path", f"file://{folder / self.name}"), True)
        return folder / self.name

    def touch(self) -> None:
        with closing(self._system.create(self._path, True)) as stream:
            stream.write(b"\n")

    def create(self, text: str) -> bool:
        """Write the file unless it exists. Of several who try at once, only one gets True."""
        if file := self._on_disk:  # Hadoop would look first and create afterwards
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                file.touch(exist_ok=False)
            except FileExistsError:
                return False
            try:
                file.write_text(text)
            except OSError:
                file.unlink()
                raise
            return True
        try:
            builder = self._system.createFile(self._path).overwrite(False).recursive().opt(_CONDITIONAL_PUT, "true")
            with closing(builder.build()) as stream:
                stream.write(text.encode())
        except Py4JJavaError:
            if not self.exists():
                raise
        return self.read_bytes() == text.encode()

    def write_text(self, text: str) -> None:
        """Write a new file so that it appears whole or not at all."""
        partial = Location(self.spark, self.uri + ".partial")
        with closing(self._system.create(partial._path, True)) as stream:
            stream.write(text.encode())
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
