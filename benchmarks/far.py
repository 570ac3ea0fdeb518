"""Paced hosts as they are on the real web: slow to answer, and behind TLS."""

import re
import subprocess
from pathlib import Path

import trustme

from benchmarks.measure import CRAWLER, report
from benchmarks.peers import HOSTS, race
from benchmarks.webs import SMALL_SITE_PAGES, address, serving, small_site

LATENCY = 0.1
SLOW = f"location / {{ echo_sleep {LATENCY}; echo_exec @file; }} location @file {{ }}"
# A system's OpenSSL settings choose the key exchange, and so most of what a handshake costs.
TLS_SETTINGS = [("env",), ("env", "OPENSSL_CONF=/dev/null")]  # the system's, and OpenSSL's own


def far(folder: Path) -> None:
    """the 2,000 paced hosts again, with answers that take 100 ms, over HTTPS, and both"""
    # Under a public suffix each name is a domain of its own, and yet one certificate covers them all.
    names, authority = [f"site{number}.github.io" for number in range(HOSTS)], trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("*.github.io").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    site = f"""listen 80 backlog=8192; listen 443 ssl backlog=8192; ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {folder}/site.pem; ssl_certificate_key {folder}/site.pem; {small_site(folder)}"""
    for scheme, latency in [("http", LATENCY), ("https", 0), ("https", LATENCY)]:
        least = SMALL_SITE_PAGES * (1 + latency) + latency
        with serving(folder, names, f"server {{ {site} {SLOW if latency else ''} }}", scheme) as server:
            command = (CRAWLER, "crawl", "--seeds", server.seeds, "--ca-file", folder / "ca.pem")
            ways = {_key_exchange(way): way for way in TLS_SETTINGS} if scheme == "https" else {"": ()}
            for exchange, way in ways.items():
                name = f"{scheme}, {latency * 1000:.0f} ms {exchange}"
                cost = race(name, server, *way, *command, rounds=3, paced=True, stop_after=120)
                report("", f"the gaps allow {least:.1f} s", f"{least / cost.wall:.1%} of that pace")


def _key_exchange(way: tuple[str, ...]) -> str:
    probe = [*way, "openssl", "s_client", "-connect", f"{address(0)}:443"]
    said = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    return re.findall(r"(?:Temp Key|TLS1.3 group): (?:ECDH, )?(\w+)", said)[0]
