"""Make the Java runtime at argv[1] trust the certificates that this machine trusts, such as a company proxy's."""

import hashlib
import ssl
import struct
import sys
from pathlib import Path


def java_key_store(certificates: list[bytes]) -> bytes:
    """The JKS format, with Java's usual password. keytool would need a process for each certificate."""
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, certificate in enumerate(certificates):
        store += struct.pack(">IH4sQH5sI", 2, 4, b"%04d" % number, 0, 5, b"X.509", len(certificate)) + certificate
    return store + hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + store).digest()


if __name__ == "__main__" and (trusted := ssl.create_default_context().get_ca_certs(binary_form=True)):
    path = Path(sys.argv[1]) / "lib/security/cacerts"
    path.unlink()  # it may be a link into a package cache
    path.write_bytes(java_key_store(trusted))
