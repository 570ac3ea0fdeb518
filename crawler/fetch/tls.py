"""Which servers a secure connection trusts."""

import ssl

from crawler.errors import UsageError


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file:
        trust(ca_file, context)
    return context


def trust(ca_file: str, context: ssl.SSLContext) -> None:
    try:
        context.load_verify_locations(ca_file)
    except ssl.SSLError:
        raise UsageError(f"--ca-file {ca_file} holds no PEM certificate.") from None
    except OSError as error:
        raise UsageError(f"Cannot read --ca-file {ca_file}: {error.strerror}.") from None
