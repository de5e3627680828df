"""Check TLS files first: gRPC blames the connection for a bad one, and aborts on half a pair."""

import ssl
from pathlib import Path
from typing import NoReturn

from triton_casebook.errors import CasebookError


def check_files(ca_cert: str | None, client_cert: str | None, client_key: str | None) -> None:
    for file in filter(None, (ca_cert, client_cert, client_key)):
        if not Path(file).is_file():
            raise CasebookError(f"The TLS file {file} does not exist.")
        try:
            Path(file).open("rb").close()
        except OSError as error:
            raise CasebookError(f"The TLS file {file} cannot be read: {error.strerror}.") from None
    if bool(client_cert) != bool(client_key):
        raise CasebookError(
            f"TRITON_CLIENT_{'KEY' if client_cert else 'CERT'} is not set. Mutual TLS needs both the "
            "certificate and its key; if one file holds both, give it twice."
        )
    if ca_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_cert)
        except ssl.SSLError:
            raise CasebookError(
                f"{ca_cert} holds no PEM certificate. Give the authority's as --ca-cert or TRITON_CA_CERT."
            ) from None
    if client_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(client_cert, client_key, _no_password)
        except ssl.SSLError:
            raise CasebookError(
                "TRITON_CLIENT_CERT and TRITON_CLIENT_KEY are not a certificate and its key. "
                "Check that both are PEM files, that they belong together, and that they are not swapped."
            ) from None


def _no_password() -> NoReturn:
    raise CasebookError(
        "TRITON_CLIENT_KEY needs a password, which gRPC cannot use. Make a copy without one: "
        "openssl pkey -in KEY -out COPY"
    )
