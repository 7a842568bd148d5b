"""Which addresses a fetch may reach. Nothing here touches the network."""

from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

_NAT64 = ip_network("64:ff9b::/96")


class RefusedError(Exception):
    """A URL may not be fetched. The message is the cause."""


def host_of(url: str) -> str:
    """A URL's host. Raises RefusedError unless it is a well-formed http or https URL with no credentials."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port  # reading the port checks it
    except ValueError:
        raise RefusedError("its address is malformed") from None
    if parts.scheme not in ("http", "https") or not host:
        raise RefusedError("it is not an http or https address")
    if "@" in parts.netloc:
        raise RefusedError("its address holds a user name or a password")
    return host


def check(host: str, addresses: Iterable[str], named: Collection[str]) -> None:
    """Refuse a host with any address that is not public, unless the person named it."""
    if host not in named and not all(map(is_public, addresses)):
        raise RefusedError(f"it leads to {host}, a private or local address that was not named as a source")


def is_public(address: str) -> bool:
    """Whether an IP address is on the public internet. An IPv6 address that wraps an IPv4 one is judged by that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else (ip.ipv4_mapped or ip.sixtofour)
        if wrapped:
            return is_public(str(wrapped))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)
