"""Which addresses a link may lead to, however it spells them. Nothing here opens a socket."""

import pytest

from crawler.fetch.addresses import is_public
from crawler.urls import name_of, resolve


def leads_to_public(host):
    return is_public(name_of(resolve(f"http://{host}/")))


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("255.255.255.255", "198.18.0.1", "192.0.2.1", "240.0.0.1"),
        *(
            "2130706433",
            "0x7f000001",
            "0177.0.0.1",
            "127.1",
            "0",
            "127.0.0.1.",
            "%31%32%37.0.0.1",
            "１２７。０。０。１",
        ),
        *("[::1]", "[::]", "[fe80::1]", "[fd00::1]", "[fec0::1]", "[ff02::1]", "[2001:db8::1]", "[2001::1]"),
        *("[::ffff:127.0.0.1]", "[::ffff:a00:1]", "[::127.0.0.1]", "[::ffff:0:10.0.0.1]", "[2002:7f00:1::]"),
        *("[64:ff9b::10.0.0.1]", "[64:ff9b:1::1]"),
    ],
)
def test_private_and_reserved_addresses(host):
    assert not leads_to_public(host)


@pytest.mark.parametrize(
    "host",
    ["93.184.216.34", "172.32.0.1", "1572395042", "[2606:2800::1]", "[::ffff:93.184.216.34]", "[64:ff9b::5db8:d822]"],
)
def test_public_addresses(host):
    assert leads_to_public(host)
