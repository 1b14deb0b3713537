"""The AWS credentials that Brake can sign with. Finding them can block, so it runs in a thread."""

import asyncio
import base64
import importlib
import re
import threading
import time
from collections.abc import Mapping
from typing import Any

from brake.core.errors import BrakeError
from brake.providers.auth.sigv4 import Identity

_FILES = {"AWS_CONFIG_FILE": "config_file", "AWS_SHARED_CREDENTIALS_FILE": "credentials_file"}
_REREAD_SECONDS = 30  # Login tools rewrite the credentials file.
_TEMPORARY_KEY = re.compile("ASIA[A-Z2-7]{16}")


class AwsLogins:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = {name: value.strip() for name, value in environ.items() if name.startswith("AWS_")}
        self._lock = threading.Lock()
        self._credentials: Any = None
        self._default: Identity | None = None
        self._good_until = 0.0
        self._by_key: dict[str, Identity] = {}

    async def default(self) -> Identity | None:
        """What an AWS SDK would use in Brake's environment. Raises if that login has expired."""
        if time.monotonic() >= self._good_until:
            await asyncio.to_thread(self._refresh)
        return self._default

    async def with_key(self, access_key: str) -> Identity | None:
        """The credentials with this id, from the environment, any profile's file or the default login."""
        if access_key not in self._by_key:
            self._by_key = await asyncio.to_thread(self._written_down)
        if access_key in self._by_key:
            return self._by_key[access_key]
        default = await self.default()
        return default if default and default.access_key == access_key else None

    def _refresh(self) -> None:
        with self._lock:
            if time.monotonic() < self._good_until:
                return
            session = self._session()
            try:
                if self._in_environment() or not hasattr(self._credentials, "refresh_needed"):
                    self._credentials = None if self._in_environment() else session.get_credentials()
                found = self._credentials and self._credentials.get_frozen_credentials()
            except Exception as error:  # Each source fails in its own way, and may quote a secret.
                self._credentials = None
                raise _unusable(error) from None
            self._default = Identity(*found[:3]) if found else self._in_environment()
            self._good_until = time.monotonic() + (_REREAD_SECONDS if self._default else 1)

    def _written_down(self) -> dict[str, Identity]:
        session = self._session()
        try:
            profiles = session.full_config["profiles"].values()
        except Exception as error:
            raise _unusable(error) from None
        found = [
            Identity(each["aws_access_key_id"], each["aws_secret_access_key"], each.get("aws_session_token"))
            for each in profiles
            if "aws_access_key_id" in each and "aws_secret_access_key" in each
        ]
        return {each.access_key: each for each in (*found, self._in_environment()) if each}

    def _in_environment(self) -> Identity | None:
        key, secret = self._environ.get("AWS_ACCESS_KEY_ID"), self._environ.get("AWS_SECRET_ACCESS_KEY")
        return Identity(key, secret, self._environ.get("AWS_SESSION_TOKEN")) if key and secret else None

    def _session(self) -> Any:
        try:
            session = importlib.import_module("botocore.session").Session()
        except ImportError:
            message = "brake: signing a call to Bedrock needs botocore, which is not installed."
            advice = "Run `pipx install --force '.[aws]'` in Brake's folder, or set AWS_BEARER_TOKEN_BEDROCK."
            raise BrakeError("invalid_request", message, advice=advice) from None
        for variable, setting in (*_FILES.items(), ("AWS_PROFILE", "profile")):
            if self._environ.get(variable):
                session.set_config_variable(setting, self._environ[variable])
        return session


def same_account(one: str, other: str) -> bool:
    """Whether two temporary keys are one account's. Forty bits of a key's id are its account's number."""
    if not (_TEMPORARY_KEY.fullmatch(one) and _TEMPORARY_KEY.fullmatch(other)):
        return False
    first, second = (int.from_bytes(base64.b32decode(key[4:])[:6]) >> 7 for key in (one, other))
    return first == second


def _unusable(error: Exception) -> BrakeError:
    if type(error).__name__ == "ProfileNotFound":  # By name, as botocore is optional.
        message = "brake: Brake's AWS_PROFILE names a profile that does not exist."
        return BrakeError("invalid_request", message, advice="`aws configure list-profiles` lists them.")
    message = f"brake: Brake's AWS login has expired or cannot be read ({type(error).__name__})."
    advice = "Sign in again, as with `aws sso login`, and check it with `aws sts get-caller-identity`."
    return BrakeError("invalid_request", message, advice=advice)
