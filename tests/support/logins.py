"""Made-up subscription logins, saved as each agent saves its own. Each returns the token."""

import base64
import json
from datetime import UTC, datetime

from .agents import save

FAR_FUTURE = 4_000_000_000


def log_in_to_claude(home, expires=FAR_FUTURE, scopes=("user:inference",)):
    token = "sk-ant-oat01-made-up-login"
    login = {"accessToken": token, "expiresAt": expires * 1000, "scopes": list(scopes)}
    login |= {"refreshToken": "made-up-refresh-token"}
    save(home / ".claude/.credentials.json", {"claudeAiOauth": login | {"subscriptionType": "max"}})
    return token


def log_in_to_chatgpt(home):
    account = {"chatgpt_account_id": "made-up-account", "chatgpt_plan_type": "plus"}
    parts = [{"alg": "none"}, {"exp": FAR_FUTURE, "https://api.openai.com/auth": account}, "unsigned"]
    token = ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts
    )
    tokens = {
        "id_token": token,
        "access_token": token,
        "refresh_token": "none",
        "account_id": "made-up-account",
    }
    save(home / ".codex/auth.json", {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})
    return token


def log_opencode_in_to_chatgpt(home):
    token = "made-up-chatgpt-login"
    login = {"type": "oauth", "access": token, "refresh": "none", "expires": FAR_FUTURE * 1000}
    save(home / ".local/share/opencode/auth.json", {"openai": login | {"accountId": "made-up-account"}})
    return token
