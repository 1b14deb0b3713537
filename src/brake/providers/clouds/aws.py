"""AWS's regions, and Bedrock's hosts in each. Only a listed region ever goes into a host's name."""

import re
from typing import Literal

from brake.core.errors import BrakeError
from brake.core.text import printable

Service = Literal["runtime", "mantle", "control"]

REGION = r"[a-z]{2,8}(?:-[a-z]+){0,2}-\d+"
_NUMBERS = {
    "us-east": "12",
    "us-west": "12",
    "us-gov-east": "1",
    "us-gov-west": "1",
    "ca-central": "1",
    "ca-west": "1",
    "mx-central": "1",
    "sa-east": "1",
    "af-south": "1",
    "eu-central": "12",
    "eu-north": "1",
    "eu-south": "12",
    "eu-west": "123",
    "ap-east": "12",
    "ap-northeast": "123",
    "ap-south": "12",
    "ap-southeast": "1234567",
    "il-central": "1",
    "me-central": "1",
    "me-south": "1",
}
REGIONS = frozenset(f"{area}-{number}" for area, numbers in _NUMBERS.items() for number in numbers)

_URLS: dict[Service, str] = {
    "runtime": "https://bedrock-runtime.{}.amazonaws.com",
    "mantle": "https://bedrock-mantle.{}.api.aws",
    "control": "https://bedrock.{}.amazonaws.com",
}
_HOST = re.compile(
    rf"(?:^|\.)bedrock-(?:(?P<mantle>mantle)|runtime)(?:-fips)?\.(?P<region>{REGION})"
    r"\.(?:vpce\.)?(?:amazonaws\.com|api\.aws)$"
)


def served_at(host: str) -> tuple[Service, str] | None:
    """The service and region of one of AWS's Bedrock hosts, FIPS and private endpoints included."""
    found = _HOST.search(host)
    return ("mantle" if found["mantle"] else "runtime", found["region"]) if found else None


def model_hosts() -> list[str]:
    """Every public host at which Bedrock runs models."""
    forms = (_URLS["runtime"], _URLS["runtime"].replace("runtime", "runtime-fips"), _URLS["mantle"])
    return [form.removeprefix("https://").format(region) for form in forms for region in REGIONS]


def url(service: Service, region: str) -> str:
    return _URLS[service].format(known(region))


def known(region: str) -> str:
    if region not in REGIONS:
        raise unknown_region(region)
    return region


def unknown_region(region: str) -> BrakeError:
    if not region:
        advice = "Set AWS_REGION for Brake, or end the base URL with one, as in /bedrock/us-east-1."
        return BrakeError("invalid_request", "brake: this Bedrock call names no AWS region.", advice=advice)
    advice = "Check its spelling. For a new region, set providers.bedrock.baseUrl to its endpoint."
    message = f"brake: {printable(region, 40)} is not an AWS region that Brake knows."
    return BrakeError("invalid_request", message, advice=advice)
