"""All that Brake knows about one provider, as data.

Sessions, shims and the settings read descriptors on every start, so this imports only the standard library.
Code is named, never imported: `provider.Provider` looks up formats, framings and auth schemes.
"""

from typing import NamedTuple

from brake.core.quirks import ErrorShape, Quirks

MODEL_SILENCE_SECONDS = 15 * 60
API_SILENCE_SECONDS = 30
MAX_BODY = 64 * 1024 * 1024

FREE = "free"
"""The format of a route that never bills."""


class Endpoint(NamedTuple):
    """One row of a provider's route table."""

    method: str
    path: str
    """Without the version. `*` is any text within a segment, and `{name:regex}` captures a part.

    A part named `model` is the call's model, in place of the body's.
    """
    format: str
    """`FREE`, a key of `formats.registry.FORMATS`, or for a paid API what `apis.registry.pricer` takes."""
    counter: str = ""
    """The path of the provider's free token counter, in which `{name}` is a captured part."""
    streamed: bool | None = None
    """None if the body says."""
    framing: str = "sse"
    """A key of `formats.registry.FRAMINGS`."""
    takes_body: bool = True
    root: str | None = None
    """In place of `Versions.root`, for a format that the host serves under a path of its own."""
    quirks: Quirks | None = None
    """In place of the provider's."""


class Auth(NamedTuple):
    """How a key that Brake lends goes on a request."""

    scheme: str = "header"
    """A key of `auth.SCHEMES`."""
    name: str = "Authorization"
    value_prefix: str = "Bearer "
    bearer_keys: tuple[str, ...] = ()
    """The beginnings of keys that the provider takes only as bearer tokens."""
    bearer_paths: str = ""
    """A pattern found in the paths on which it takes any key only so."""


class PathKeys(NamedTuple):
    """For some of a provider's paths, which may be on another account with a key of its own."""

    starts: tuple[str, ...]
    variables: tuple[str, ...]
    """Those of `key_variables` that come first there."""
    auth: Auth


class Versions(NamedTuple):
    """The version at the start of a model API's paths, which clients and base URLs may have or lack."""

    root: str = "/v1"
    """What the provider's own paths start with."""
    in_path: str = r"(?:/api)?/v1"
    """A pattern for what a caller's path may start with."""
    in_base_url: str = r"/v\d\w*/?$"
    """A pattern found in the path of a base URL that stands for `root` too."""
    keeps_callers: bool = False
    """The versions differ in what they take, so a call keeps the one that it came with."""


class BarePaths(NamedTuple):
    """The calls that reach a provider without its prefix. The first provider that claims one gets it."""

    starts: tuple[str, ...] = ()
    header: str = ""
    """Claims any call under /v1 that has this header."""
    method: str = ""
    """Claims any call under /v1 with this method."""


class Login(NamedTuple):
    """For an origin with no prefix of its own, which serves another provider's subscribers."""

    prefix: str
    header: str
    """A call to `prefix` comes here if it has this header, and a bearer token of the caller's own."""


class Plan(NamedTuple):
    """How the replies to a subscriber say how full the plan is. Header names are in lower case."""

    token: str
    """A pattern for the beginning of a subscriber's token."""
    prefix: str
    """What all of the headers start with. The names below come after it."""
    window: str
    """A pattern for any header of a window. It captures the part that the next four follow, after a dash."""
    used: str
    resets_at: str
    """In Unix seconds."""
    resets_after: str = ""
    """In seconds, for a reply that lacks `resets_at`."""
    minutes: str = ""
    """The window's length, which then names it."""
    full: int = 100
    """What `used` is in a full window."""
    covered_if: tuple[tuple[str, str], ...] = ()
    """Headers, each with a pattern for its value when the plan pays. One that is missing reads as empty."""
    refused_if: tuple[tuple[str, str], ...] = ()
    """The same, for a 429 that lasts until a full window resets."""
    holder_claims: tuple[tuple[str, ...], ...] = ()
    """For a token that is a JWT: the paths of the claims that together say whose quota it uses."""


class Descriptor(NamedTuple):
    """One upstream origin."""

    id: str
    """For `prov:` scopes, credentials and reports. Origins that share a key and a bill share an id."""
    prefix: str
    """The start of the proxy's paths to it, and its name in the settings. Unique."""
    base_url: str
    endpoints: tuple[Endpoint, ...]
    """The first that matches a call prices it. For any other call to a model API, see `free_routes`."""
    is_model_api: bool = True
    error_shape: ErrorShape = "plain"
    """For a refusal on a path whose format is unknown."""
    other_hosts: tuple[str, ...] = ()
    """Beside the base URL's. `*` is any text within a label."""
    served_by: str = ""
    """As `module:Class`, the kind of `ModelApi` for a provider that needs more than this data."""

    # What clients read from their environment.
    key_variables: tuple[str, ...] = ()
    """The first that is set holds the key."""
    bearer_variable: str = ""
    """The one of them that outranks the rest, and whose value is always sent as a bearer token."""
    key_aliases: tuple[str, ...] = ()
    """Names that one client has for the first of `key_variables`. A session only replaces their values."""
    shared_key_variables: tuple[str, ...] = ()
    """Those of `key_variables` that other services read too. A session only replaces their values."""
    key_shapes: tuple[tuple[str, str], ...] = ()
    """What to call a key, and a pattern for its beginning."""
    base_url_variables: tuple[str, ...] = ()
    """The usual one comes first."""
    header_variables: tuple[str, ...] = ()
    """Each holds `Name: value` lines that clients add to their calls."""
    client_path: str = ""
    """What clients expect in a base URL after the prefix."""

    # How a call reaches it.
    bare_paths: BarePaths = BarePaths()
    login: Login | None = None
    untouched: tuple[str, ...] = ()
    """Patterns for `METHOD /whole/path`. A session sends these on as they are, so none may ever bill."""
    versions: Versions = Versions()
    max_body: int = MAX_BODY
    silence_seconds: int = MODEL_SILENCE_SECONDS

    # Credentials.
    auth: Auth = Auth()
    path_keys: PathKeys | None = None
    needs_key: bool = True
    key_headers: tuple[str, ...] = ("authorization", "x-api-key", "x-goog-api-key", "x-subscription-token")
    """With `key_parameters`, where a caller's own credential may be. Header names are in lower case."""
    key_parameters: tuple[str, ...] = ("key", "access_token", "apiKey", "api_key")
    key_field: str = ""
    """The field of a JSON body in which some clients send their key."""

    # Prices and replies.
    price_namespace: str = ""
    """What comes before the slash in its prices' names, if that is not `id`."""
    regional_url: str = ""
    """A pattern for the base URLs at which calls pay the regional premium."""
    quirks: Quirks = Quirks()
    plan: Plan | None = None
    request_rules: str = ""
    """For a paid API: a key of `apis.registry.RULES`."""
    link_origins: tuple[str, ...] | None = None
    """For an API whose replies link to its own routes: the origins that they name, beside `base_url`."""

    @property
    def hosts(self) -> tuple[str, ...]:
        return (self.base_url.split("/")[2], *self.other_hosts)

    @property
    def base_path(self) -> str:
        """What clients expect in a base URL after the proxy's address."""
        return f"/{self.prefix}{self.client_path}"

    @property
    def key_names(self) -> tuple[str, ...]:
        """Every variable in which a client may look for its key."""
        return (*self.key_variables, *self.key_aliases)

    def without_counters(self) -> "Descriptor":
        """A gateway's count may leave out part of the prompt, and a hold made from it would be too small."""
        return self._replace(endpoints=tuple(each._replace(counter="") for each in self.endpoints))
