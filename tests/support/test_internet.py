"""The stand-in for the internet, with no Brake in between."""

import requests

from .fake_provider import Reply, Usage

CHAT = b'{"model": "test-model", "messages": [{"role": "user", "content": "Hi"}]}'


def test_it_answers_for_real_names_and_keeps_the_bill(internet, provider):
    provider.script = Reply(usage=Usage(input=10, output=1000))
    internet.route("api.groq.com", "/login", lambda exchange: exchange.reply(200, b"signed in"))
    with requests.Session() as client:
        client.trust_env, client.verify = False, str(internet.authority.path)
        client.proxies, client.headers = {"https": internet.proxy.url}, {"Authorization": "Bearer made-up"}
        chunks = iter([CHAT[:9], CHAT[9:]])
        assert client.post("https://api.groq.com/openai/v1/chat/completions", chunks).ok
        assert client.post("https://api.tavily.com/search", json={"query": "lua"}).ok
        assert client.get("https://api.groq.com/login").text == "signed in"
    assert internet.bill_micros == 15_030 + 8_000
    assert internet.asked_for == ["api.groq.com:443", "api.tavily.com:443"]
    assert internet.get("example.com") is None
